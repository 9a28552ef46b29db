#pragma once

#include <yaml-cpp/yaml.h>

#include <map>
#include <string>
#include <vector>

// What a config says, by dotted name, after `extends` and --set. For the loaders in this folder.
namespace hexlane {

struct Setting {
  YAML::Node value;
  std::string place;
  std::string file;  // Its paths are relative to this.
};
using Settings = std::map<std::string, Setting, std::less<>>;

Settings read_settings(const std::string& config, const std::vector<std::string>& overrides,
                       const std::vector<std::string>& amendments);

inline constexpr int kMaxExtendsDepth = 32;

inline constexpr const char* kProfileKey = "toolchain";             // A built-in profile's name, or a file.
inline constexpr const char* kProfileParent = "toolchain.extends";  // The same, within a section.
inline constexpr const char* kProfileLabel = "toolchain.name";      // What reports call it.
inline constexpr std::string_view kProfilePrefix = "toolchain.";

// The name and the numbers of the profile that a setting chooses, as a config would spell them.
Settings read_profile(const Setting& choice);

// False too if the second has made a profile of its own, by giving it another name.
bool choose_one_profile(const Settings& first, const Settings& second);

// "rtl" or "rtl.BLOCK".
bool is_rtl_section(const std::string& name);

// Refuses any name but "rtl.BLOCK.KEY".
void check_rtl_key(const std::string& name);

}  // namespace hexlane

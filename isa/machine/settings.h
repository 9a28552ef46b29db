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

Settings read_settings(const std::string& config, const std::vector<std::string>& overrides);

// "rtl" or "rtl.BLOCK".
bool is_rtl_section(const std::string& name);

// Refuses any name but "rtl.BLOCK.KEY".
void check_rtl_key(const std::string& name);

}  // namespace hexlane

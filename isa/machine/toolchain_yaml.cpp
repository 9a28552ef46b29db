#include <algorithm>
#include <filesystem>

#include "isa/machine/machine.h"
#include "isa/machine/settings.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"
#include "isa/support/yaml_field.h"

namespace hexlane {
namespace {

constexpr int kProfileVersion = 1;

// A built-in profile's name, or the file's path.
std::string profile_source(const Setting& choice) {
  const std::string& text = choice.value.Scalar();
  return is_built_in_toolchain(text) ? text : beside(choice.file, text);
}

YamlField parse_profile(const Setting& choice) {
  const std::string source = profile_source(choice);
  std::vector<std::string> names;
  for (const Preset& profile : toolchain_profiles()) {
    if (profile.name == choice.value.Scalar())
      return YamlField::parse(std::string(profile.yaml), "profile " + source, "a toolchain profile");
    names.emplace_back(profile.name);
  }
  if (std::error_code error; choice.value.Scalar().empty() || !std::filesystem::exists(source, error))
    refuse("{}: '{}' is neither a file nor a toolchain profile ({})", choice.place, source,
           join(names, ", "));
  return YamlField::parse(read_text_file(source), source, "a toolchain profile");
}

Settings profile_numbers(const Setting& choice, int depth) {
  if (depth > kMaxExtendsDepth) refuse("{}: 'extends' goes round in a circle", choice.place);
  const YamlField profile = parse_profile(choice);
  profile.check_version(kProfileVersion);
  std::vector<std::string> keys{"version", "extends"};
  Settings numbers;
  for (const MachineKey& key : machine_keys()) {
    if ((key.flags & MachineKey::kOfToolchain) == 0) continue;
    if (const auto field = profile.find(keys.emplace_back(key.name.substr(kProfilePrefix.size()))))
      numbers.emplace(key.name, Setting{YAML::Node(field->text()), field->place()});
  }
  profile.allow_only(keys);
  if (const auto parent = profile.find("extends"))
    numbers.merge(
        profile_numbers({YAML::Node(parent->text()), parent->place(), profile_source(choice)}, depth + 1));
  return numbers;
}

// A file may not pass for a built-in profile.
std::string profile_name(const Setting& choice) {
  const std::filesystem::path path = choice.value.Scalar();
  const bool is_lookalike =
      !is_built_in_toolchain(path.string()) && is_built_in_toolchain(path.stem().string());
  return is_lookalike ? "./" + path.filename().string() : path.stem().string();
}

}  // namespace

Settings read_profile(const Setting& choice) {
  Settings settings = profile_numbers(choice, 0);
  settings.emplace(kProfileLabel, Setting{YAML::Node(profile_name(choice)), choice.place});
  return settings;
}

bool choose_one_profile(const Settings& first, const Settings& second) {
  if (second.contains(kProfileLabel)) return false;
  const Setting& one = first.at(kProfileKey);
  const Setting& other = second.at(kProfileKey);
  if (is_built_in_toolchain(one.value.Scalar()) || is_built_in_toolchain(other.value.Scalar()))
    return one.value.Scalar() == other.value.Scalar();
  std::error_code error;
  return std::filesystem::equivalent(profile_source(one), profile_source(other), error);
}

}  // namespace hexlane

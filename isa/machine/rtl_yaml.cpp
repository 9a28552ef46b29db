#include "isa/machine/rtl_yaml.h"

#include <fnmatch.h>

#include <algorithm>

#include "isa/machine/file_list.h"
#include "isa/machine/settings.h"
#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/text.h"

namespace hexlane {
namespace {

// One value stands for a list of one.
std::vector<std::string> list_of(const YAML::Node& node) {
  if (node.IsScalar()) return {node.Scalar()};
  if (node.IsMap()) refuse("expected a list, not a mapping");
  std::vector<std::string> items;
  for (const YAML::Node& item : node) {
    if (!item.IsScalar()) refuse("item {} is not a single value", items.size() + 1);
    items.push_back(item.Scalar());
  }
  return items;
}

// As NAME=VALUE, from a list of those or from a mapping.
std::vector<std::string> assignments_of(const YAML::Node& node) {
  if (!node.IsMap()) return list_of(node);
  std::vector<std::string> items;
  std::set<std::string> names;
  for (const auto& entry : node) {
    const std::string name = entry.first.Scalar();
    if (!names.insert(name).second) refuse("{} is set twice", name);
    if (entry.second.IsMap() || entry.second.IsSequence()) refuse("{} needs a single value", name);
    items.push_back(entry.second.IsNull() ? name : fmt::format("{}={}", name, entry.second.Scalar()));
  }
  return items;
}

bool is_instruction_of(RtlBlock block, const OpInfo& op) {
  if (block == RtlBlock::kVector) return op.is_vector();
  return op.mnemonic.starts_with(block == RtlBlock::kMatrix ? "mx." : "dma.");
}

std::set<Op> opcodes_named(const std::vector<std::string>& patterns, RtlBlock block) {
  if (block == RtlBlock::kTcm) refuse("the TCM has no instructions");
  std::set<Op> opcodes;
  for (const std::string& pattern : patterns) {
    std::vector<std::string> others;
    bool matches_any = false;
    for (const OpInfo& op : instruction_table()) {
      if (!is_instruction_of(block, op)) continue;
      if (fnmatch(pattern.c_str(), others.emplace_back(op.mnemonic).c_str(), 0) != 0) continue;
      opcodes.insert(op.op);
      matches_any = true;
    }
    if (!matches_any)
      refuse("'{}' is no instruction of the {} block{}", pattern, name_of(block),
             did_you_mean(pattern, others));
  }
  return opcodes;
}

struct RtlKey {
  std::string_view name;
  void (*read)(const Setting&, RtlBlock, RtlSource&);
};

// `files` comes first, so that the other keys override what its lists say.
constexpr RtlKey kRtlKeys[] = {
    {"files",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       const std::vector<std::string> paths = list_of(setting.value);
       for (const std::string& path : paths) add_rtl_file(source, path, setting.file);
       if (!paths.empty() && source.files.empty()) refuse("its lists name no source file");
     }},
    {"top",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       if (!setting.value.IsScalar()) refuse("expected the name of one module");
       source.top = setting.value.Scalar();
     }},
    {"include_folders",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       for (const std::string& path : list_of(setting.value)) add_include_folder(source, path, setting.file);
     }},
    {"defines",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       for (const std::string& item : assignments_of(setting.value)) add_define(source, item);
     }},
    {"parameters",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       for (const std::string& item : assignments_of(setting.value)) add_parameter(source, item);
     }},
    {"plusargs",
     [](const Setting& setting, RtlBlock, RtlSource& source) {
       for (const std::string& item : assignments_of(setting.value))
         source.plusargs.push_back(item.starts_with('+') ? item : "+" + item);
     }},
    {"opcodes", [](const Setting& setting, RtlBlock block,
                   RtlSource& source) { source.opcodes = opcodes_named(list_of(setting.value), block); }},
};

}  // namespace

bool is_rtl_section(const std::string& name) {
  return name == "rtl" ||
         (name.starts_with("rtl.") && std::ranges::count(kRtlBlockNames, name.substr(4)) != 0);
}

void check_rtl_key(const std::string& name) {
  if (is_rtl_section(name)) refuse("{} needs a mapping, as in 'rtl: {{matrix: {{files: [unit.sv]}}}}'", name);
  const std::string block(split(name, '.').at(1));
  if (!is_rtl_section("rtl." + block))
    refuse("'{}' is not an RTL block; there are vector, matrix, dma and tcm", block);
  std::vector<std::string> names;
  for (const RtlKey& key : kRtlKeys) names.push_back(fmt::format("rtl.{}.{}", block, key.name));
  if (std::ranges::count(names, name) == 0)
    refuse("unknown config key '{}'{}", name, did_you_mean(name, names));
}

RtlSources load_rtl_sources(const std::string& config, const std::vector<std::string>& overrides,
                            const std::vector<std::string>& amendments, const std::set<RtlBlock>& blocks) {
  const Settings settings = read_settings(config, overrides, amendments);
  RtlSources sources;
  for (const RtlBlock block : blocks) {
    for (const RtlKey& key : kRtlKeys) {
      const auto found = settings.find(fmt::format("rtl.{}.{}", name_of(block), key.name));
      if (found == settings.end() || found->second.value.IsNull()) continue;
      at_place(fmt::format("{}: {}", found->second.place, found->first),
               [&] { key.read(found->second, block, sources[block]); });
    }
  }
  for (const auto& [block, source] : sources) std::ranges::for_each(source.files, FileClaims::input);
  return sources;
}

}  // namespace hexlane

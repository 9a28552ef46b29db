#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "isa/instruction.h"

namespace hexlane {

enum class RtlBlock : uint8_t { kVector, kMatrix, kDma, kTcm };
inline constexpr std::array<std::string_view, 4> kRtlBlockNames{"vector", "matrix", "dma", "tcm"};

inline std::string_view name_of(RtlBlock block) { return kRtlBlockNames.at(static_cast<size_t>(block)); }

// What a config's `rtl` section says of one block. Whatever is left empty is as in hexlane's own RTL.
struct RtlSource {
  std::string top;
  std::vector<std::string> files;  // By absolute paths, with .f lists already read.
  std::vector<std::string> include_folders;
  std::map<std::string, std::string> defines;
  std::map<std::string, std::string> parameters;  // Of the top module.
  std::vector<std::string> plusargs;
  std::optional<std::set<Op>> opcodes;  // Those that it supports.
};

using RtlSources = std::map<RtlBlock, RtlSource>;

}  // namespace hexlane

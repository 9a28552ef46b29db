#pragma once

#include <string_view>

#include "compiler_bridge/precision/precision.h"

namespace hexlane::workloads {

inline constexpr std::string_view kBuiltinPrefix = "builtin:";

// `request` is what follows the prefix: NAME or NAME:SETTING,SETTING. The graph is made in its precision, so
// it needs no apply_precision, and its weights have no values yet.
graph::Graph make_builtin(std::string_view request, const PrecisionOptions& options = {},
                          bool widens_head = false);

}  // namespace hexlane::workloads

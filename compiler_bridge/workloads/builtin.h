#pragma once

#include <string_view>

#include "compiler_bridge/precision/precision.h"

namespace hexlane::workloads {

inline constexpr std::string_view kBuiltinPrefix = "builtin:";

// `name` is what follows the prefix. The constants have no values yet.
graph::Graph make_builtin(std::string_view name, const PrecisionOptions& precision = {});

graph::Graph make_vocoder();
graph::Graph make_gemm(int64_t m, int64_t n, int64_t k);

}  // namespace hexlane::workloads

#pragma once

#include <optional>
#include <vector>

#include "compiler_bridge/precision/calibration.h"

namespace hexlane::precision {

// For each tensor that carries a mask to softmaxes and goes nowhere else: a value so low that raising all
// lower ones to it changes no probability by a step of `type`. Its range can start there.
std::vector<std::optional<double>> find_mask_floors(const graph::Graph& graph, const Calibration& seen,
                                                    DataType type);

}  // namespace hexlane::precision

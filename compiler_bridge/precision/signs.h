#pragma once

#include <functional>
#include <vector>

#include "compiler_bridge/graph/graph.h"

namespace hexlane::precision {

// For each tensor, whether the operators show that it is never negative. `is_unsigned` is asked about float
// constants.
std::vector<bool> find_unsigned(const graph::Graph& graph,
                                const std::function<bool(graph::TensorId)>& is_unsigned);

}  // namespace hexlane::precision

#pragma once

#include <vector>

#include "compiler_bridge/graph/graph.h"

namespace hexlane::precision {

// For each tensor, whether it is large and can only be learned weights: a convolution's, or a table whose
// rows go on to a norm or a product. Any other large constant may be a mask, whose values decide number
// formats.
std::vector<bool> find_bulky_weights(const graph::Graph& graph);

}  // namespace hexlane::precision

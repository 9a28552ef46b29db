#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

// Gives the input regions of a compiled graph the limits of the elements that are indices, and makes the
// plain i64 ones narrow. The regions are those of the graph's inputs, in order, among any others.
void limit_inputs(const graph::Graph& graph, std::vector<DramRegion>& regions);

}  // namespace hexlane::passes

#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

// For each input of the graph, the limits of its elements that are indices, as a DramRegion has them.
std::vector<Shape> find_input_limits(const graph::Graph& graph);

// Gives those to the regions of the graph's inputs, which are in order, among any others.
void limit_inputs(const graph::Graph& graph, std::vector<DramRegion>& regions);

}  // namespace hexlane::passes

#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

struct IndexUse {
  graph::TensorId indices;
  std::string node;
  int64_t positions;  // Where neighbouring elements index different axes, those of the longest.
};
std::vector<IndexUse> find_index_uses(const graph::Graph& graph);

// Graph::use_counts, with one more for indices that would otherwise be wrapped in the loop that computes
// them. They are then stored, where a guard can see them.
std::vector<int> use_counts_keeping_indices(graph::Graph& graph);

// For each input of the graph, the limits of its elements that are indices, as a DramRegion has them.
std::vector<Shape> find_input_limits(const graph::Graph& graph);

// Gives those to the regions of the graph's inputs, which are in order, among any others.
void limit_inputs(const graph::Graph& graph, std::vector<DramRegion>& regions);

}  // namespace hexlane::passes

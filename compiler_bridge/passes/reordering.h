#pragma once

#include "compiler_bridge/graph/graph.h"
#include "compiler_bridge/passes/views.h"

namespace hexlane::passes {

// A node that runs with the axes of its operands in another order.
struct Reordering {
  graph::Operator op;
  std::vector<Shape> inputs;  // The shapes that `order` applies to. Later inputs stay as they are.
  Shape output;
  Shape order;
};

// How the node could run in the order in which `view` of its input `leader` lies in memory.
std::optional<Reordering> follow_view(const graph::Graph& graph, const graph::Node& node, size_t leader,
                                      const Factors& view);

}  // namespace hexlane::passes

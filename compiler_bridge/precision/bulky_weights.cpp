#include "compiler_bridge/precision/bulky_weights.h"

#include <ranges>

#include "compiler_bridge/precision/float_parts.h"

namespace hexlane::precision {

std::vector<bool> find_bulky_weights(const graph::Graph& graph) {
  using namespace graph;
  std::vector<bool> feeds_a_layer(graph.tensors.size());
  std::vector<int> other_uses = graph.use_counts();
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const bool passes_on = only_moves(node.op) || is_element_wise(node.op) || is_any_of<Reduce>(node.op);
    const bool feeds =
        is_product(node.op) || is_any_of<Norm>(node.op) || (passes_on && feeds_a_layer[node.output()]);
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const TensorId id = node.inputs[input];
      feeds_a_layer[id] = feeds_a_layer[id] || feeds;
      if (is_weights(graph, node, input) || (is_any_of<Gather>(node.op) && input == 0 && feeds))
        --other_uses[id];
    }
  }
  std::vector<bool> found(graph.tensors.size());
  for (size_t id = 0; id < found.size(); ++id)
    found[id] = other_uses[id] == 0 && graph.tensors[id].is_bulky() && graph.tensors[id].format().is_float();
  return found;
}

}  // namespace hexlane::precision

#pragma once

#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/graph/kinds.h"

namespace hexlane::passes {

// Finds the node that writes a tensor, for passes that change nodes where they stand.
class Producers {
 public:
  explicit Producers(graph::Graph& graph) : nodes_(graph.tensors.size()) {
    for (graph::Node& node : graph.nodes) nodes_[node.output()] = &node;
  }

  graph::Node* of(graph::TensorId tensor) const {
    return tensor < std::ssize(nodes_) ? nodes_[tensor] : nullptr;
  }

  // Whether a product gives it, perhaps through views, and nothing else reads any of those.
  bool is_private_product(graph::TensorId id, const std::vector<int>& uses) const {
    for (; uses[id] == 1 && of(id) != nullptr; id = of(id)->inputs[0]) {
      if (!is_view(of(id)->op)) return is_product(of(id)->op);
    }
    return false;
  }

 private:
  std::vector<graph::Node*> nodes_;
};

// Takes away a use of each, and those of every node that is then not needed.
inline void release(std::vector<graph::TensorId> tensors, std::vector<int>& uses,
                    const Producers& producers) {
  while (!tensors.empty()) {
    const graph::TensorId id = tensors.back();
    tensors.pop_back();
    const graph::Node* node = producers.of(id);
    if (--uses[id] == 0 && node != nullptr)
      tensors.insert(tensors.end(), node->inputs.begin(), node->inputs.end());
  }
}

inline void drop_unused(graph::Graph& graph) { graph = graph::GraphBuilder(std::move(graph)).finish(); }

}  // namespace hexlane::passes

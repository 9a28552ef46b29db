#include <algorithm>
#include <utility>

#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

class Fuser {
 public:
  explicit Fuser(Graph& graph) : graph_(graph), uses_(graph.use_counts()), producers_(graph.tensors.size()) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (is_any_of<Lookup, Unary>(node.op)) fuse_function(node);
      if (auto* convolution = std::get_if<Convolution>(&node.op)) fold_padding(node, *convolution);
      producers_[node.output()] = &node;
    }
    std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
  }

 private:
  // The nodes behind `tensor` that nothing else uses: any reshapes, then the one that computes it.
  std::vector<Node*> private_chain(TensorId tensor) const {
    std::vector<Node*> chain;
    while (uses_[tensor] == 1 && producers_[tensor] != nullptr) {
      chain.push_back(producers_[tensor]);
      if (!std::holds_alternative<Reshape>(chain.back()->op)) return chain;
      tensor = chain.back()->inputs[0];
    }
    return {};
  }

  // The stored values that a node clamps to, if that is all that it does.
  std::optional<std::pair<double, double>> as_clamp(const Node& node) const {
    const Format format = graph_.tensors[node.output()].format();
    const Format from = graph_.tensors[node.inputs[0]].format();
    if (const auto* unary = std::get_if<Unary>(&node.op)) {
      if (from != format) return std::nullopt;
      if (unary->kind == Unary::Kind::kRelu) return std::pair(format.nearest(0), kInfinity);
      if (unary->kind != Unary::Kind::kClamp || unary->alpha > unary->beta) return std::nullopt;
      return std::pair(format.nearest(unary->alpha), format.nearest(unary->beta));
    }
    if (from.type != format.type) return std::nullopt;
    const auto result = [&](int64_t stored) {
      return load_integer(format.type, std::get<Lookup>(node.op).table.data(), static_cast<uint8_t>(stored));
    };
    const DataTypeInfo& type = info(format.type);
    const int64_t lowest = result(type.min);
    const int64_t highest = result(type.max);
    for (int64_t stored = type.min; stored <= type.max; ++stored) {
      if (lowest > highest || result(stored) != std::clamp(stored, lowest, highest)) return std::nullopt;
    }
    return std::pair(lowest, highest);
  }

  bool fold_into(Node& producer, const Node& node) const {
    auto* first = std::get_if<Lookup>(&producer.op);
    if (const auto* second = std::get_if<Lookup>(&node.op); first != nullptr && second != nullptr) {
      for (uint8_t& entry : first->table) entry = second->table[entry];
      return true;
    }
    OutputStage* stage = output_stage(producer.op);
    const auto clamp = as_clamp(node);
    if (stage == nullptr || !clamp ||
        graph_.tensors[producer.output()].type != graph_.tensors[node.output()].type)
      return false;
    stage->lowest = std::clamp(stage->lowest, clamp->first, clamp->second);
    stage->highest = std::clamp(stage->highest, clamp->first, clamp->second);
    return true;
  }

  // The producer then writes the function's result, and the node only gives those bytes their new name.
  void fuse_function(Node& node) {
    const std::vector<Node*> chain = private_chain(node.inputs[0]);
    if (chain.empty() || !fold_into(*chain.back(), node)) return;
    Node& producer = *chain.back();
    graph_.tensors[producer.output()].stands_in =
        graph_.tensors[node.output()].stands_in.value_or(StandIn{node.output(), {}});
    std::ranges::move(std::exchange(node.sources, {}), std::back_inserter(producer.sources));
    node.op = Reshape{};
  }

  void fold_padding(Node& node, Convolution& convolution) {
    const std::vector<Node*> chain = private_chain(node.inputs[0]);
    const Pad* pad = chain.size() == 1 ? std::get_if<Pad>(&chain[0]->op) : nullptr;
    if (pad == nullptr || pad->mode != Pad::Mode::kConstant ||
        pad->value != graph_.tensors[node.inputs[0]].format().nearest(0) ||
        pad->before[0] + pad->after[0] + pad->before[3] + pad->after[3] != 0) {
      return;
    }
    for (size_t axis = 0; axis < 2; ++axis) {
      convolution.pad_before[axis] += pad->before[axis + 1];
      convolution.pad_after[axis] += pad->after[axis + 1];
    }
    node.inputs[0] = chain[0]->inputs[0];
    node.sources.insert(node.sources.begin(), chain[0]->sources.begin(), chain[0]->sources.end());
    chain[0]->outputs.clear();
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<Node*> producers_;
};

}  // namespace

void fuse(Graph& graph) { Fuser(graph).run(); }

}  // namespace hexlane::passes

// Formats that spell out their arithmetic are written by rule, so some steps do nothing, and others come
// earlier than they need to.

#include <algorithm>
#include <map>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/steps.h"

namespace hexlane::passes {
namespace {

using namespace graph;

bool changes_nothing(const Graph& graph, const Node& node) {
  const Format from = graph.tensors[node.inputs[0]].format();
  const Format to = graph.tensors[node.output()].format();
  if (to.is_float() || from.type != to.type || from.zero_point() != to.zero_point()) return false;
  if (const auto* rescale = std::get_if<Rescale>(&node.op)) {
    return std::ranges::equal(rescale->multipliers, rescale->shifts, [](int64_t multiplier, int32_t shift) {
      return multiplier == int64_t{1} << shift;
    });
  }
  return stored_clamp(graph, node) == std::pair(to.nearest(-kInfinity), to.nearest(kInfinity));
}

bool picks_extreme(const Node& node) {
  return is_of_kind<Reduce>(node, Reduce::Kind::kMax) || is_of_kind<Reduce>(node, Reduce::Kind::kMin) ||
         is_of_kind<Pool>(node, Pool::Kind::kMax);
}

// A Rescale keeps the order of values, so the greatest of its results is its result for the greatest.
class Delayer {
 public:
  explicit Delayer(const Graph& graph) {
    const std::vector<bool> can_vanish = read_only_by_steps(graph, picks_extreme);
    for (const Node& node : graph.nodes) {
      const auto found = rescales_.find(node.inputs[0]);
      if (is_any_of<Rescale>(node.op) && widens(graph, node) && can_vanish[node.output()]) {
        rescales_.emplace(node.output(), node);
      } else if (found != rescales_.end() && only_relabels(graph, node)) {
        rescales_.emplace(node.output(), found->second);
      }
    }
  }

  std::optional<TensorId> operator()(GraphBuilder& builder, const Node& node) const {
    const auto found = rescales_.find(node.inputs[0]);
    if (!picks_extreme(node) || found == rescales_.end() || builder.shape(node.output()).empty())
      return std::nullopt;
    const Node& rescale = found->second;
    const Format result = builder.format(node.output());
    const bool keeps_channels = builder.shape(node.output()).back() == builder.shape(node.inputs[0]).back();
    if (result != builder.format(node.inputs[0]) || (rescales_by_channel(rescale.op) && !keeps_channels))
      return std::nullopt;
    const Format narrow = builder.format(rescale.inputs[0]);
    const TensorId extreme = builder.apply(node.op, {builder.relabel(rescale.inputs[0], {narrow.type})});
    return builder.at(rescale).apply(rescale.op, {builder.relabel(extreme, narrow)},
                                     builder.format(rescale.output()));
  }

 private:
  std::map<TensorId, Node> rescales_;  // By their results, under any label.
};

}  // namespace

void drop_idle_steps(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (changes_nothing(graph, node)) node.op = Reshape{};
  }
}

void delay_widening(Graph& graph) { rewrite_nodes(graph, Delayer(graph)); }

}  // namespace hexlane::passes

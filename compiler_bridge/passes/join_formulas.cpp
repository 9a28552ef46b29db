// Formats that spell out their integer arithmetic make long chains of 32-bit tensors. Working back from
// each last node, a group takes in every integer node whose result is used nowhere else.

#include <algorithm>
#include <map>
#include <set>

#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr int64_t kMostInputs = 5;  // Each takes a register as an argument, and two more in the loops.
constexpr size_t kMostSteps = 32;

class Joiner {
 public:
  explicit Joiner(Graph& graph) : graph_(graph), uses_(graph.use_counts()) {
    for (size_t at = 0; at < graph.nodes.size(); ++at) producers_[graph.nodes[at].output()] = at;
  }

  void run() {
    for (size_t last = graph_.nodes.size(); last-- > 0;) {
      if (!graph_.nodes[last].outputs.empty() && step_of(graph_.nodes[last])) join(gather_group(last));
    }
    std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
  }

 private:
  using Group = std::set<size_t>;

  std::optional<Formula::Step> step_of(const Node& node) const {
    const auto formula = as_formula(node.op, graph_.inputs_of(node), graph_.tensors[node.output()]);
    const auto* rescale = std::get_if<Rescale>(&node.op);
    if (!formula || !formula->steps[0].is_integer() || (rescale != nullptr && rescale->shifts.size() > 1))
      return std::nullopt;
    return formula->steps[0];
  }

  bool only_relabels(const Node& node) const {
    const Tensor& to = graph_.tensors[node.output()];
    return is_any_of<Reshape>(node.op) && graph_.tensors[node.inputs[0]].shape == to.shape &&
           graph_.tensors[node.inputs[0]].type == to.type;
  }

  TensorId without_labels(TensorId id) const {
    for (auto at = producers_.find(id); at != producers_.end() && only_relabels(graph_.nodes[at->second]);
         at = producers_.find(id))
      id = graph_.nodes[at->second].inputs[0];
    return id;
  }

  // What the group reads from outside, in a fixed order.
  std::vector<TensorId> inputs_of(const Group& group) const {
    std::set<TensorId> inputs;
    for (const size_t member : group) {
      for (const TensorId input : graph_.nodes[member].inputs) {
        const TensorId id = without_labels(input);
        if (!producers_.contains(id) || !group.contains(producers_.at(id))) inputs.insert(id);
      }
    }
    return {inputs.begin(), inputs.end()};
  }

  bool is_small_enough(const Group& group) const {
    const auto is_operand = [&](TensorId id) {
      return !graph_.tensors[id].is_constant || graph_.tensors[id].elements() > 1;
    };
    return group.size() <= kMostSteps && std::ranges::count_if(inputs_of(group), is_operand) <= kMostInputs;
  }

  Group gather_group(size_t last) const {
    Group group{last};
    std::map<TensorId, int> uses_inside;
    std::set<size_t, std::greater<>> waiting{last};
    const Shape& shape = graph_.tensors[graph_.nodes[last].output()].shape;
    // The latest first, since by then all that use its result have been seen.
    while (!waiting.empty()) {
      const size_t at = waiting.extract(waiting.begin()).value();
      const Node& node = graph_.nodes[at];
      if (at != last) {
        if (uses_inside[node.output()] < uses_[node.output()]) continue;
        if (!only_relabels(node) && (graph_.tensors[node.output()].shape != shape || !step_of(node)))
          continue;
        group.insert(at);
        if (!is_small_enough(group)) {
          group.erase(at);
          continue;
        }
      }
      for (const TensorId input : node.inputs) {
        ++uses_inside[input];
        if (producers_.contains(input)) waiting.insert(producers_.at(input));
      }
    }
    return group;
  }

  void join(Group group) {
    const auto is_step = [&](size_t member) { return !only_relabels(graph_.nodes[member]); };
    if (std::ranges::count_if(group, is_step) < 2) return;
    const std::vector<TensorId> inputs = inputs_of(group);
    std::map<TensorId, size_t> numbers;
    for (const TensorId input : inputs) numbers.emplace(input, numbers.size());
    Formula formula;
    std::vector<std::string> sources;
    for (const size_t member : group) {
      if (!is_step(member)) continue;
      const Node& node = graph_.nodes[member];
      Formula::Step& step = formula.steps.emplace_back(step_of(node).value_or(Formula::Step{}));
      for (size_t& argument : step.arguments) argument = numbers.at(without_labels(node.inputs[argument]));
      numbers.emplace(node.output(), numbers.size());
      sources.insert(sources.end(), node.sources.begin(), node.sources.end());
    }
    Node& last = graph_.nodes[group.extract(std::prev(group.end())).value()];
    last = {last.name, formula, inputs, last.outputs, sources, last.place};
    for (const size_t member : group) graph_.nodes[member].outputs.clear();
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::map<TensorId, size_t> producers_;
};

}  // namespace

void join_formulas(Graph& graph) { Joiner(graph).run(); }

}  // namespace hexlane::passes

// Formats that spell out their integer arithmetic make long chains of 32-bit tensors. Working back from
// each last node, a group takes in every integer node whose result is used nowhere else, and repeats those
// that only widen a value.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/kernels/elements/formula.h"
#include "compiler_bridge/passes/input_limits.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/producers.h"
#include "compiler_bridge/passes/steps.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr size_t kMostSteps = 32;
constexpr int64_t kMostVectors = 24;      // Leaves the rest of the registers for the step in hand.
constexpr int64_t kVectorsOfAnInput = 4;  // Beside bytes, which fill that many with words.

class Joiner {
 public:
  Joiner(Graph& graph, const Machine& machine)
      : graph_(graph),
        nodes_(graph),
        lanes_(machine.vector.bytes / 4),
        uses_(use_counts_keeping_indices(graph)),
        read_only_by_steps_(read_only_by_steps(graph)) {
    for (size_t at = 0; at < graph.nodes.size(); ++at) producers_[graph.nodes[at].output()] = at;
  }

  void run() {
    for (size_t last = graph_.nodes.size(); last-- > 0;) {
      const Node& node = graph_.nodes[last];
      if (uses_[node.output()] == 0 || !can_join(node)) continue;
      shape_ = tensor(node.output()).shape;
      join(gather_group(last));
    }
  }

 private:
  using Group = std::set<size_t>;

  const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }
  bool is_full(TensorId id) const { return tensor(id).elements() == element_count(shape_); }

  bool can_join(const Node& node) const {
    const std::optional<Formula::Step> step = integer_step(graph_, node);
    return step && !kernels::is_long_division(*step);
  }

  // The shape of what is broadcast matters, but not that of what has an element for each of the result's.
  bool is_transparent(const Node& node) const {
    return is_full(node.output()) ? keeps_values(graph_, node) : only_relabels(graph_, node);
  }

  TensorId behind_reshapes(TensorId id) const {
    for (auto at = producers_.find(id); at != producers_.end() && is_transparent(graph_.nodes[at->second]);
         at = producers_.find(id))
      id = graph_.nodes[at->second].inputs[0];
    return id;
  }

  // Whether the node can run in the shape of the group's result. One whose own result is broadcast would run
  // again for every vector of that, so there must be only one.
  bool suits_shape(const Node& node) const {
    const Shape& own = tensor(node.output()).shape;
    if (own == shape_) return true;
    const int64_t row = with_rank(shape_, 1).back();
    if (!is_full(node.output())) return element_count(shape_) == row && row <= lanes_;
    const bool keeps_rows = with_rank(own, 1).back() == row;
    const auto lines_up = [&](TensorId id) {
      const int64_t elements = tensor(id).elements();
      return is_full(id) || elements == 1 ||
             (keeps_rows && elements == row && tensor(id).shape.back() == row);
    };
    return (keeps_rows || !rescales_by_channel(node.op)) && std::ranges::all_of(node.inputs, lines_up);
  }

  // Widening a value in each loop that reads it costs less than storing it wide.
  bool is_worth_repeating(const Node& node) const {
    return node.inputs.size() == 1 && !has_trait(node.op, Trait::kIsTable) && widens(graph_, node) &&
           read_only_by_steps_[node.output()];
  }

  bool is_made_in(const Group& group, TensorId id) const {
    return producers_.contains(id) && group.contains(producers_.at(id));
  }

  // What the group reads from outside, in a fixed order.
  std::vector<TensorId> inputs_of(const Group& group) const {
    std::set<TensorId> inputs;
    for (const size_t member : group) {
      for (const TensorId input : graph_.nodes[member].inputs) {
        const TensorId id = behind_reshapes(input);
        if (!is_made_in(group, id)) inputs.insert(id);
      }
    }
    return {inputs.begin(), inputs.end()};
  }

  int64_t words_of(TensorId id) const { return info(tensor(id).type).bits == 64 ? 2 : 1; }

  // The most vectors of results that wait for later steps at one time.
  int64_t most_waiting(const Group& group) const {
    std::set<TensorId> waiting;
    int64_t vectors = 0;
    int64_t most = 0;
    for (const size_t member : std::views::reverse(group)) {
      const Node& node = graph_.nodes[member];
      if (waiting.contains(node.output())) vectors -= words_of(node.output());
      for (const TensorId input : node.inputs) {
        const TensorId id = behind_reshapes(input);
        if (is_made_in(group, id) && waiting.insert(id).second) vectors += words_of(id);
      }
      most = std::max(most, vectors);
    }
    return most;
  }

  // Multipliers and shifts by channel are two more inputs, and all the tables together are one.
  bool is_small_enough(const Group& group) const {
    const auto has_channels = [&](size_t member) { return rescales_by_channel(graph_.nodes[member].op); };
    const auto is_table = [&](size_t member) { return is_any_of<Table>(graph_.nodes[member].op); };
    int64_t inputs = 2 * std::ranges::count_if(group, has_channels);
    int64_t words = inputs;
    for (const TensorId id : inputs_of(group)) {
      if (tensor(id).is_one_number()) continue;
      ++inputs;
      words += words_of(id);
    }
    if (std::ranges::any_of(group, is_table)) ++inputs;
    return group.size() <= kMostSteps && inputs <= kernels::kMostFormulaInputs &&
           kVectorsOfAnInput * words + most_waiting(group) <= kMostVectors;
  }

  bool admit(Group& group, size_t at) const {
    if (!can_join(graph_.nodes[at]) || !suits_shape(graph_.nodes[at])) return false;
    group.insert(at);
    if (!is_small_enough(group)) group.erase(at);
    return group.contains(at);
  }

  Group gather_group(size_t last) const {
    Group group{last};
    std::map<TensorId, int> uses_inside;
    std::set<size_t, std::greater<>> waiting{last};
    // The latest first, since by then all that use its result have been seen.
    while (!waiting.empty()) {
      const size_t at = waiting.extract(waiting.begin()).value();
      const Node& node = graph_.nodes[at];
      const bool is_private = at == last || uses_inside[node.output()] == uses_[node.output()];
      if (at != last && !is_transparent(node)) {
        if (!is_private && !is_worth_repeating(node)) continue;
        if (!admit(group, at) || !is_private) continue;
      }
      for (const TensorId input : node.inputs) {
        if (is_private) ++uses_inside[input];
        if (producers_.contains(input)) waiting.insert(producers_.at(input));
      }
    }
    return group;
  }

  void join(const Group& group) {
    if (group.size() < 2) return;
    const std::vector<TensorId> inputs = inputs_of(group);
    std::map<TensorId, size_t> numbers;
    for (const TensorId input : inputs) {
      numbers.emplace(input, numbers.size());
      ++uses_[input];
    }
    Formula formula;
    std::vector<std::string> sources;
    for (const size_t member : group) {
      const Node& node = graph_.nodes[member];
      Formula::Step& step = formula.steps.emplace_back(integer_step(graph_, node).value_or(Formula::Step{}));
      for (size_t& argument : step.arguments) argument = numbers.at(behind_reshapes(node.inputs[argument]));
      numbers.emplace(node.output(), numbers.size());
      sources.insert(sources.end(), node.sources.begin(), node.sources.end());
    }
    Node& last = graph_.nodes[*group.rbegin()];
    release(last.inputs, uses_, nodes_);
    last = {last.name, formula, inputs, last.outputs, sources, last.place};
  }

  Graph& graph_;
  Producers nodes_;
  int64_t lanes_;
  std::vector<int> uses_;
  std::vector<bool> read_only_by_steps_;
  std::map<TensorId, size_t> producers_;
  Shape shape_;  // Of the result of the group in hand.
};

// Gives the inputs of formulas, which may have come from behind reshapes, shapes that broadcast to the
// result.
void reshape_inputs(Graph& graph) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  GraphBuilder builder(std::move(graph));
  for (Node& node : nodes) {
    const Shape result = builder.shape(node.output());
    for (TensorId& input :
         std::span(node.inputs).first(is_any_of<Formula>(node.op) ? node.inputs.size() : 0)) {
      const Shape own = builder.shape(input);
      if (with_rank(own, result.size()) == result) continue;
      const Shape trimmed(own.end() - std::min(std::ssize(own), std::ssize(result)), own.end());
      input = builder.at(node).reshape(input, element_count(own) == element_count(result) ? result : trimmed);
    }
    builder.keep(std::move(node));
  }
  graph = builder.finish();
}

}  // namespace

void join_formulas(Graph& graph, const Context& context) {
  Joiner(graph, context.machine).run();
  reshape_inputs(graph);
}

}  // namespace hexlane::passes

// Each real-valued element-wise node takes in those before it whose results nothing else reads, for as long
// as one loop is cheaper than two. The check then knows those results only within bounds, so this runs before
// the passes that put element-wise nodes in front of other kinds.

#include <algorithm>
#include <map>
#include <set>

#include "compiler_bridge/kernels/elements/arithmetic.h"
#include "compiler_bridge/kernels/elements/formula.h"
#include "compiler_bridge/passes/input_limits.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/producers.h"
#include "isa/machine/toolchain.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr size_t kLongestChain = 8;

// For as many elements as a vector has bytes.
constexpr double kPacketsOfAPass = 3;  // Stands for its tasks, its room in TCM and perhaps a trip to DRAM.

struct Chain {
  Formula formula;
  std::vector<TensorId> inputs;
};

// Whether a small error in this argument can only make a small one in the result.
bool is_continuous_in(const Formula::Step& step, size_t argument) {
  return step.has(Trait::kContinuous) && (argument == 0 || !step.has(Trait::kDivides));
}

std::optional<Formula> scale_shift_steps(const Graph& graph, const Node& node) {
  const Tensor& result = graph.tensors[node.output()];
  std::vector<Format> formats{graph.tensors[node.inputs[0]].format()};
  for (const TensorId id : std::span(node.inputs).subspan(1)) {
    const Tensor& parameter = graph.tensors[id];
    if (!parameter.has_one_format() || parameter.rank() > result.rank() ||
        with_rank(parameter.shape, 1).back() != parameter.elements())
      return std::nullopt;
    formats.push_back(parameter.format());
  }
  return kernels::scale_and_shift(formats, result.format());
}

// `first` gives `link`, which `second` reads.
Chain linked(const Chain& first, TensorId link, const Chain& second) {
  std::set<TensorId> inputs(first.inputs.begin(), first.inputs.end());
  inputs.insert(second.inputs.begin(), second.inputs.end());
  inputs.erase(link);
  Chain both{.inputs = {inputs.begin(), inputs.end()}};
  for (const Chain* part : {&first, &second}) {
    const size_t start = inputs.size() + both.formula.steps.size();
    for (Formula::Step step : part->formula.steps) {
      for (size_t& argument : step.arguments) {
        if (argument >= part->inputs.size()) {
          argument += start - part->inputs.size();
        } else {
          const TensorId id = part->inputs[argument];
          argument = id == link ? start - 1 : std::ranges::find(both.inputs, id) - both.inputs.begin();
        }
      }
      both.formula.steps.push_back(std::move(step));
    }
  }
  return both;
}

class ChainJoiner {
 public:
  ChainJoiner(Graph& graph, const Machine& machine, Optimisations optimisations)
      : graph_(graph),
        machine_(machine),
        optimisations_(optimisations),
        producers_(graph),
        uses_(use_counts_keeping_indices(graph)) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (std::optional<Chain> chain = chain_of(node)) {
        chains_.emplace(node.output(), std::move(*chain));
        for (bool more = true; more;) {
          more =
              std::ranges::any_of(std::vector(node.inputs), [&](TensorId id) { return take_in(node, id); });
        }
      }
    }
    drop_unused(graph_);
  }

 private:
  const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }

  // Such a clamp will cost nothing at all.
  bool clamps_a_product(const Node& node) const {
    return clamp_bounds(node.op) && producers_.is_private_product(node.inputs[0], uses_);
  }

  std::optional<Chain> chain_of(const Node& node) const {
    const Tensor& result = tensor(node.output());
    if (!has_trait(node.op, Trait::kRealArithmetic) || result.format().is_plain() || clamps_a_product(node))
      return std::nullopt;
    const auto formula = is_any_of<ScaleShift>(node.op) ? scale_shift_steps(graph_, node)
                                                        : as_formula(node.op, graph_.inputs_of(node), result);
    return formula ? std::optional(Chain{*formula, node.inputs}) : std::nullopt;
  }

  double packets(const Chain& chain, const Shape& shape) const {
    return kernels::packets_in_lanes({graph_, chain.formula, chain.inputs, shape, machine_, optimisations_});
  }

  static bool can_hide(const Chain& reader, TensorId link) {
    return std::ranges::all_of(reader.formula.steps, [&](const Formula::Step& step) {
      for (size_t at = 0; at < step.arguments.size(); ++at) {
        const size_t value = step.arguments[at];
        if (value < reader.inputs.size() && reader.inputs[value] == link && !is_continuous_in(step, at))
          return false;
      }
      return true;
    });
  }

  bool take_in(Node& node, TensorId link) {
    const Shape& shape = tensor(node.output()).shape;
    Chain& second = chains_.at(node.output());
    if (machine_.toolchain->fuses_only_clamps != 0 && !clamp_bounds(node.op)) return false;
    if (!chains_.contains(link) || uses_[link] != std::ranges::count(node.inputs, link) ||
        tensor(link).shape != shape || !can_hide(second, link))
      return false;
    const Chain& first = chains_.at(link);
    Chain both = linked(first, link, second);
    const auto varies = [&](TensorId id) { return !tensor(id).is_one_number(); };
    if (both.formula.steps.size() > kLongestChain ||
        std::ranges::count_if(both.inputs, varies) > kernels::kMostFormulaInputs ||
        packets(both, shape) > packets(first, shape) + packets(second, shape) + kPacketsOfAPass)
      return false;

    const Node& before = *producers_.of(link);
    for (const TensorId id : before.inputs) --uses_[id];
    for (const TensorId id : node.inputs) --uses_[id];
    for (const TensorId id : both.inputs) ++uses_[id];
    node.sources.insert(node.sources.begin(), before.sources.begin(), before.sources.end());
    node.op = both.formula;
    node.inputs = both.inputs;
    second = std::move(both);
    return true;
  }

  Graph& graph_;
  const Machine& machine_;
  Optimisations optimisations_;
  Producers producers_;
  std::vector<int> uses_;
  std::map<TensorId, Chain> chains_;  // By their results.
};

}  // namespace

void join_chains(Graph& graph, const Context& context) {
  ChainJoiner(graph, context.machine, context.optimisations).run();
}

}  // namespace hexlane::passes

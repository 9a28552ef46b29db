// An exact product takes over the bias, the Rescale and the clamps that alone use its result. Moves may stand
// between them, and then move the finished values.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "compiler_bridge/kernels/products/weights.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/producers.h"
#include "compiler_bridge/passes/steps.h"
#include "compiler_bridge/passes/views.h"
#include "compiler_bridge/reference/evaluation.h"

namespace hexlane::passes {
namespace {

using namespace graph;

// Which of a step's parameters applies where: element i of a tensor takes picks[i / run % picks.size()].
struct Spread {
  int64_t run;
  Shape picks;

  static Spread counting(int64_t count, int64_t run) {
    Spread spread{run, Shape(count)};
    std::iota(spread.picks.begin(), spread.picks.end(), 0);
    return spread;
  }

  // The pick at each index of an axis, if no other axis matters.
  std::optional<Shape> along(const Shape& shape, int64_t axis) const {
    const int64_t stride = dense_strides(shape)[axis];
    const int64_t count = std::ssize(picks);
    if (count > 1 && (run % stride != 0 || stride * shape[axis] % (run * count) != 0)) return std::nullopt;
    Shape result(shape[axis]);
    for (int64_t at = 0; at < shape[axis]; ++at) result[at] = picks[at * stride / run % count];
    return result;
  }
};

// The same over the input of a Transpose or a Slice. What a Slice leaves out may take any parameter.
std::optional<Spread> before_move(const Graph& graph, const Node& move, const Spread& spread) {
  if (spread.picks.size() == 1) return spread;
  const Shape& from = graph.tensors[move.inputs[0]].shape;
  const Shape& to = graph.tensors[move.output()].shape;
  const Shape strides = dense_strides(from);
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    const std::optional<Shape> picks = spread.along(to, axis);
    if (!picks) continue;
    if (const auto* transpose = std::get_if<Transpose>(&move.op))
      return Spread{strides[transpose->order[axis]], *picks};
    const auto& slice = std::get<Slice>(move.op);
    Spread result{strides[axis], Shape(from[axis])};
    for (int64_t at = 0; at < to[axis]; ++at)
      result.picks[slice.start[axis] + at * slice.step[axis]] = (*picks)[at];
    return result;
  }
  return std::nullopt;
}

// The stored value that a Rescale gives for a sum, if that is the same in every channel.
std::optional<double> rescaled_bound(double sum, const Rescale& rescale, const Format& result) {
  std::optional<double> bound;
  for (int64_t channel = 0; channel < std::ssize(rescale.shifts); ++channel) {
    const int64_t whole =
        reference::rescaled(static_cast<int64_t>(sum), rescale, channel) + result.zero_point();
    const double stored = Format{result.type}.nearest(static_cast<double>(whole));
    if (bound.value_or(stored) != stored) return std::nullopt;
    bound = stored;
  }
  return bound;
}

// A product, with as much of what follows it as it has taken.
class Fusion {
 public:
  Fusion(const Graph& graph, const Node& product)
      : graph_(&graph),
        product_(product),
        shape_(graph.tensors[product.output()].shape),
        format_(graph.tensors[product.output()].format()),
        bias_(shape_.back()) {
    if (product.inputs.size() > 2) bias_ = stored_values(product.inputs[2]);
  }

  // These two give false if the node cannot be taken.
  bool pass_through(const Node& node) {
    if (is_any_of<Transpose, Slice>(node.op)) {
      moves_.push_back(node);
      return true;
    }
    if (!keeps_values(*graph_, node)) return false;
    take_sources(product_, node);
    return true;
  }

  bool take(const Node& node, TensorId sum) {
    if (const auto* rescale = std::get_if<Rescale>(&node.op)) {
      if (!take_rescale(node, *rescale)) return false;
    } else if (const auto bounds = stored_clamp(*graph_, node); bounds && format_.type != DataType::kI64) {
      add_clamp(stage(), *bounds);
    } else if (!is_of_kind<Binary>(node, Binary::Kind::kAdd) || !take_bias(node, sum)) {
      return false;
    }
    take_sources(product_, node);
    return true;
  }

  // Adds the product and the moves, in place of `last`. `meanings` gets what the product then stands for.
  TensorId build(GraphBuilder& builder, const Node& last, std::map<TensorId, StandIn>& meanings) const {
    TensorId x = add_product(builder.at(product_));
    const TensorId sums = x;
    std::optional<Factors> view = merged({{element_count(shape_), 1}});
    for (const Node& move : moves_) {
      const Shape from = builder.shape(move.inputs[0]);
      x = builder.at(move).apply(move.op, {builder.reshape(x, from)});
      const auto* transpose = std::get_if<Transpose>(&move.op);
      view = view && transpose != nullptr ? permuted(*view, from, transpose->order) : std::nullopt;
    }
    if (view && x != sums) meanings.emplace(sums, StandIn{last.output(), *view});
    return builder.reshape(x, builder.shape(last.output()));
  }

 private:
  const Tensor& tensor(TensorId id) const { return graph_->tensors[id]; }
  OutputStage& stage() { return *output_stage(product_.op); }

  std::vector<double> stored_values(TensorId id) const {
    return decode(tensor(id).type, tensor(id).contents().bytes(), tensor(id).elements());
  }

  // No sum is larger in size.
  double reach(const std::vector<double>& bias) const {
    const Tensor& x = tensor(product_.inputs[0]);
    const Tensor& weights = tensor(product_.inputs[1]);
    const int64_t length = sum_length(product_.op, x, weights);
    const auto [least, most] = std::ranges::minmax(bias);
    return kernels::greatest_sum(x, weights, length) + std::max(-least, most);
  }

  // The parameter that each column of the product takes, if its rows all agree.
  std::optional<Shape> by_column(const Spread& spread) const {
    std::optional<Spread> known = spread;
    for (const Node& move : std::views::reverse(moves_)) {
      if (known) known = before_move(*graph_, move, *known);
    }
    return known ? known->along(shape_, std::ssize(shape_) - 1) : std::nullopt;
  }

  // The accumulators do not saturate as a stored sum does. A Rescale keeps the order of values, so a bound
  // that a sum can reach becomes a bound on the result.
  bool take_rescale(const Node& node, Rescale rescale) {
    const auto columns = by_column(Spread::counting(std::ssize(rescale.shifts), 1));
    if (stage().rescale || !columns || tensor(node.inputs[0]).format().zero_point() != 0) return false;
    const Format result = tensor(node.output()).format();
    const double lowest = format_.nearest(stage().lowest);
    const double highest = format_.nearest(stage().highest);
    const auto low = lowest <= -reach(bias_) ? -kInfinity : rescaled_bound(lowest, rescale, result);
    const auto high = highest >= reach(bias_) ? kInfinity : rescaled_bound(highest, rescale, result);
    if (!low || !high) return false;
    if (rescale.shifts.size() > 1)
      rescale = {in_order(rescale.multipliers, *columns), in_order(rescale.shifts, *columns),
                 rescale.rounding};
    stage() = {rescale, *low, *high};
    format_ = result;
    return true;
  }

  // Only a Convolution has a bias, and it has the same weights for every batch.
  bool can_have_bias() const {
    const auto* product = std::get_if<MatMul>(&product_.op);
    const Tensor& b = tensor(product_.inputs[1]);
    return product == nullptr ||
           (!product->transposes_b && b.elements() == b.shape.end()[-2] * b.shape.back());
  }

  // An addition wraps, so it is taken only if neither it nor the sum before it can leave their type.
  bool take_bias(const Node& node, TensorId sum) {
    const TensorId other = node.inputs[node.inputs[0] == sum ? 1 : 0];
    const Tensor& constant = tensor(other);
    const Tensor& result = tensor(node.output());
    if (stage().rescale || !can_have_bias() || !constant.data || !integer_step(*graph_, node) ||
        result.type != format_.type || result.elements() != tensor(sum).elements())
      return false;
    const Shape own = with_rank(constant.shape, std::max<size_t>(result.shape.size(), 1));
    const int64_t axis = std::ranges::max_element(own) - own.begin();
    if (own[axis] != constant.elements()) return false;
    const int64_t run = around_axes(with_rank(result.shape, 1), axis, axis + 1)[2];
    const auto columns = by_column(Spread::counting(own[axis], run));
    if (!columns) return false;
    std::vector<double> bias = in_order(stored_values(other), *columns);
    std::ranges::transform(bias, bias_, bias.begin(), std::plus());
    const double room =
        std::min({-format_.nearest(stage().lowest), format_.nearest(stage().highest), kernels::kMaxSum});
    if (std::max(reach(bias_), reach(bias)) > room) return false;
    bias_ = std::move(bias);
    has_new_bias_ = true;
    return true;
  }

  TensorId add_product(GraphBuilder& builder) const {
    if (!has_new_bias_) return builder.apply(product_.op, product_.inputs, format_);
    const TensorId x = product_.inputs[0];
    const TensorId weights = product_.inputs[1];
    const TensorId bias = builder.constant(bias_, {shape_.back()}, {DataType::kI64});
    const auto* product = std::get_if<MatMul>(&product_.op);
    if (product == nullptr) return builder.apply(product_.op, {x, weights, bias}, format_);
    const int64_t depth = builder.shape(x).back();
    return builder.apply(Convolution{.stage = product->stage},
                         {builder.reshape(x, {1, 1, builder.tensor(x).elements() / depth, depth}),
                          builder.reshape(weights, {1, 1, depth, shape_.back()}), bias},
                         format_);
  }

  const Graph* graph_;  // Not for build(), by when the builder has it.
  Node product_;
  Shape shape_;
  Format format_;
  std::vector<double> bias_;
  bool has_new_bias_ = false;
  std::vector<Node> moves_;
};

// By the result of the last node that each has taken.
std::map<TensorId, Fusion> find_fusions(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  std::vector<const Node*> sole_users(uses.size());
  for (const Node& node : graph.nodes) {
    for (const TensorId input : node.inputs) sole_users[input] = uses[input] == 1 ? &node : nullptr;
  }
  std::map<TensorId, Fusion> fusions;
  for (Node& product : graph.nodes) {
    if (!is_exact_product(product, graph.tensors[product.output()].format())) continue;
    Fusion fusion(graph, product);
    TensorId last = product.output();
    for (TensorId id = last; sole_users[id] != nullptr; id = sole_users[id]->output()) {
      if (fusion.pass_through(*sole_users[id])) continue;
      if (!fusion.take(*sole_users[id], id)) break;
      fusions.erase(last);
      last = sole_users[id]->output();
      fusions.emplace(last, fusion);
    }
  }
  return fusions;
}

}  // namespace

void fill_output_stages(Graph& graph, const Context&) {
  const std::map<TensorId, Fusion> fusions = find_fusions(graph);
  std::map<TensorId, StandIn> meanings;
  rewrite_nodes(graph, [&](GraphBuilder& builder, const Node& node) -> std::optional<TensorId> {
    const auto found = fusions.find(node.output());
    if (found == fusions.end()) return std::nullopt;
    return found->second.build(builder, node, meanings);
  });
  for (const auto& [id, meaning] : meanings) graph.tensors[id].stands_in = meaning;
}

}  // namespace hexlane::passes

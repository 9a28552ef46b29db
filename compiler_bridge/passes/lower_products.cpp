// Products run on the matrix unit where it takes their operands exactly, and otherwise in fp32 on the lanes.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/kernels/products/weights.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;
using kernels::possible_values;

// The constant with each of its possible values replaced.
TensorId retyped(GraphBuilder& builder, Tensor constant, DataType type, std::span<const double> values) {
  constant.data = kernels::with_values(constant.contents(), constant.type, type, values);
  constant.type = type;
  return builder.constant(std::move(constant));
}

// 16-bit weights as bytes, if they are that near to their zero points.
TensorId narrow_integers(GraphBuilder& builder, TensorId id) {
  Tensor weights = builder.tensor(id);
  std::vector<double> values = possible_values(weights.type, weights.contents());
  const auto differs = [&](const Encoding& code) { return code.zero_point != weights.encoding().zero_point; };
  if (std::ranges::any_of(weights.encodings, differs) && weights.contents().seeded()) return id;
  double least = 0;
  double most = 0;
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    values[at] -= static_cast<double>(weights.encoding(at % weights.shape.back()).zero_point);
    least = std::min(least, values[at]);
    most = std::max(most, values[at]);
  }
  if (most - least > UINT8_MAX) return id;
  const double zero = least >= INT8_MIN && most <= INT8_MAX ? 0 : INT8_MIN - least;
  for (double& value : values) value += zero;
  if (weights.encodings.empty()) weights.encodings = {Encoding{}};
  for (Encoding& code : weights.encodings) code.zero_point = static_cast<int64_t>(zero);
  return retyped(builder, std::move(weights), DataType::kI8, values);
}

// fp32 weights as fp16, if that changes none of them.
TensorId narrow_floats(GraphBuilder& builder, TensorId id) {
  const std::vector<double> values = possible_values(DataType::kF32, builder.tensor(id).contents());
  const auto is_exact = [](double value) { return Format{DataType::kF16}.nearest(value) == value; };
  return std::ranges::all_of(values, is_exact) ? retyped(builder, builder.tensor(id), DataType::kF16, values)
                                               : id;
}

TensorId narrow(GraphBuilder& builder, TensorId id, DataType other_operand) {
  const DataType type = builder.tensor(id).type;
  if (!builder.tensor(id).is_constant || other_operand == DataType::kF32) return id;
  if (type == DataType::kU16 || type == DataType::kI16) return narrow_integers(builder, id);
  return type == DataType::kF32 && can_multiply(other_operand, DataType::kF16) ? narrow_floats(builder, id)
                                                                               : id;
}

TensorId widen(GraphBuilder& builder, TensorId id) {
  const Tensor tensor = builder.tensor(id);
  if (tensor.type == DataType::kF32) return id;
  if (!tensor.is_constant) return builder.convert(id, kWideFloat);
  if (!tensor.has_one_format() || tensor.type == DataType::kI4)
    return builder.constant(Tensor::holding(tensor.name, kWideFloat, tensor.shape, tensor.real_values()));
  std::vector<double> values = possible_values(tensor.type, tensor.contents());
  for (double& value : values) value = tensor.format().real(value);
  Tensor bare = tensor;
  bare.encodings.clear();
  return retyped(builder, std::move(bare), DataType::kF32, values);
}

std::vector<int64_t> with_last_two_swapped(std::vector<int64_t> order) {
  std::swap(order.end()[-1], order.end()[-2]);
  return order;
}

// Gives each output of a depthwise convolution a channel of its own, so that the outputs fill the lanes.
void repeat_channels(GraphBuilder& builder, Convolution& op, std::vector<TensorId>& inputs,
                     const Machine& machine) {
  Shape shape = builder.shape(inputs[0]);
  const int64_t outputs = builder.shape(inputs[1]).back();
  const int64_t multiplier = outputs / op.groups;
  if (op.groups == 1 || op.groups != shape.back() || multiplier == 1 ||
      byte_size(DataType::kF32, multiplier) >= machine.vector.bytes) {
    return;
  }
  const int64_t elements = element_count(shape);
  const TensorId repeated =
      builder.apply(Broadcast{{elements, multiplier}}, {builder.reshape(inputs[0], {elements, 1})});
  op.groups = shape.back() = outputs;
  inputs[0] = builder.reshape(repeated, shape);
}

TensorId run_on_lanes(GraphBuilder& builder, Node node, const Machine& machine) {
  if (auto* convolution = std::get_if<Convolution>(&node.op)) {
    repeat_channels(builder, *convolution, node.inputs, machine);
  } else if (std::exchange(std::get<MatMul>(node.op).transposes_b, false)) {
    std::vector<int64_t> order(builder.tensor(node.inputs[1]).rank());
    std::iota(order.begin(), order.end(), 0);
    node.inputs[1] = builder.transpose(node.inputs[1], with_last_two_swapped(order));
  }
  for (TensorId& operand : std::span(node.inputs).first(2)) operand = widen(builder, operand);
  const Format result = builder.format(node.output());
  if (result.type == DataType::kF32) return builder.apply(node.op, node.inputs, result);
  OutputStage& stage = *output_stage(node.op);
  for (double* bound : {&stage.lowest, &stage.highest}) {
    if (std::isfinite(*bound)) *bound = result.real(Format{result.type}.nearest(*bound));
  }
  return builder.convert(builder.apply(node.op, node.inputs, kWideFloat), result);
}

class ProductLowering {
 public:
  ProductLowering(const Graph& graph, const Machine& machine)
      : machine_(machine), uses_(graph.use_counts()) {}

  std::optional<TensorId> operator()(GraphBuilder& builder, const Node& original) {
    if (is_any_of<Transpose>(original.op)) transposes_.emplace(original.output(), original);
    if (!is_product(original.op)) return std::nullopt;
    Node node = original;
    node.inputs[1] = narrow(builder, node.inputs[1], builder.tensor(node.inputs[0]).type);
    node.inputs[0] = narrow(builder, node.inputs[0], builder.tensor(node.inputs[1]).type);
    if (!stays_on_matrix_unit(builder, node)) return run_on_lanes(builder, std::move(node), machine_);
    if (auto* product = std::get_if<MatMul>(&node.op)) fold_transpose(builder, *product, node);
    if (node.inputs == original.inputs) return std::nullopt;
    return builder.apply(node.op, node.inputs, builder.format(node.output()));
  }

 private:
  static bool stays_on_matrix_unit(const GraphBuilder& builder, Node& node) {
    if (output_stage(node.op)->is_exact(builder.format(node.output()))) return true;
    const Tensor& x = builder.tensor(node.inputs[0]);
    const Tensor& weights = builder.tensor(node.inputs[1]);
    return kernels::suits_matrix_unit(x, weights, sum_length(node.op, x, weights));
  }

  // Reading b the other way spares a transpose from moving its last axis, which is the costly part.
  void fold_transpose(GraphBuilder& builder, MatMul& product, Node& node) const {
    const auto found = transposes_.find(node.inputs[1]);
    if (found == transposes_.end()) return;
    const Node& transpose = found->second;
    const std::vector<int64_t> order = with_last_two_swapped(std::get<Transpose>(transpose.op).order);
    const bool is_only_use = uses_[node.inputs[1]] == 1;
    if (order.back() + 1 != std::ssize(order) || (!is_only_use && !std::ranges::is_sorted(order))) return;
    product.transposes_b = !product.transposes_b;
    node.inputs[1] = builder.at(transpose).transpose(transpose.inputs[0], order);
    if (is_only_use && std::ranges::is_sorted(order))
      node.sources.insert(node.sources.begin(), transpose.sources.begin(), transpose.sources.end());
    builder.at(node);
  }

  const Machine& machine_;
  std::vector<int> uses_;
  std::map<TensorId, Node> transposes_;
};

}  // namespace

void lower_products(Graph& graph, const Context& context) {
  rewrite_nodes(graph, ProductLowering(graph, context.machine));
}

}  // namespace hexlane::passes

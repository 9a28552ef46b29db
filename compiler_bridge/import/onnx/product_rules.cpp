#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

void matrix_product(Call& call) {
  call.give(multiply_matrices(call.builder, {.x = call.input(), .result = call.format()}, call.filled(1)));
}

void gemm(Call& call) {
  const double alpha = call.real_or("alpha", 1);
  const double beta = call.real_or("beta", 1);
  const bool transposes_b = call.flag("transB");
  const int64_t columns = call.shape_of_rank(1, 2, 2)[transposes_b ? 0 : 1];
  if (!call.value(0).is_float() && (alpha != std::floor(alpha) || beta != std::floor(beta)))
    refuse("for integers, its alpha and beta must be whole");
  const bool has_addend = call.has(2) && beta != 0;
  const bool is_bias = has_addend && alpha == 1 && beta == 1 && call.shape(2) == Shape{columns};
  const graph::Product product{
      .x = call.input(), .bias = is_bias ? bias_of(call, 2) : std::nullopt, .result = call.format()};
  const bool transposes_a = call.flag("transA") && call.rank() > 1;
  Arithmetic math = call.arithmetic();
  const TensorId y =
      math.scale(multiply_matrices(call.builder, product, call.filled(1), transposes_a, transposes_b), alpha);
  if (is_bias || !has_addend) return call.give(y);
  const Shape shape = call.builder.shape(y);
  if (graph::broadcast_shapes(shape, call.shape(2)) != shape)
    refuse("C of shape {} does not fit a product of {}", to_string(call.shape(2)), to_string(shape));
  call.give(math.add(y, math.scale(call.input(2), beta)));
}

}  // namespace

TensorId weights_along(GraphBuilder& builder, const Value& weights, int64_t axis) {
  const Tensor& tensor = builder.tensor(weights.id);
  const bool is_per_output = tensor.encodings.size() < 2 || tensor.encoded_axis == axis;
  if (weights.is_float() && !tensor.blocks && is_per_output) return weights.id;
  if (!tensor.has_one_format()) {
    builder.assume(
        "Weights whose scales change along the sum, other than a matrix's in blocks, are held as floats.");
  }
  return operand(builder, weights);
}

std::optional<TensorId> bias_of(Call& call, size_t input) {
  if (!call.has(input)) return std::nullopt;
  call.shape_of_rank(input, 1, 1);
  return weights_along(call.builder, call.value(input), 0);
}

TensorId multiply_matrices(GraphBuilder& builder, graph::Product product, const Value& weights,
                           bool transposes_x, bool transposes_weights) {
  const bool keeps_blocks = builder.tensor(weights.id).blocks && weights.is_transposed == transposes_weights;
  product.weights = keeps_blocks
                        ? weights.id
                        : weights_along(builder, weights, weights.rank() - (transposes_weights ? 2 : 1));
  const auto multiply = product.result.is_plain() ? graph::integer_product : graph::matrix_product;
  return multiply(builder, product, transposes_x, transposes_weights && !keeps_blocks);
}

Rules product_rules() {
  return {
      {"Gemm", gemm, 3, "alpha beta transA transB", "For integers, `alpha` and `beta` are whole."},
      {"MatMul", matrix_product, 2},
  };
}

}  // namespace hexlane::onnx_import

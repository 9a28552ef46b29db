#include "compiler_bridge/compose/weights.h"

#include <utility>

#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

TensorId as_floats(GraphBuilder& builder, TensorId constant) {
  const Tensor tensor = builder.tensor(constant);
  if (!tensor.data) return builder.weights(tensor.name, tensor.shape, {DataType::kF32});
  return builder.constant(tensor.real_values(), tensor.shape, {DataType::kF32});
}

}  // namespace

bool is_exact(const Product& product) { return product.stage.rescale || product.result.is_plain(); }

TensorId scaled_by_output(GraphBuilder& builder, TensorId weights, std::optional<int64_t> output_axis,
                          bool must_stay_integers) {
  const Tensor& tensor = builder.tensor(weights);
  if (tensor.encodings.size() < 2 || tensor.encoded_axis == output_axis) return weights;
  if (must_stay_integers || tensor.blocks)
    refuse("the encodings of '{}' must be along its output channels", tensor.name);
  return as_floats(builder, weights);
}

TensorId relaid(GraphBuilder& builder, TensorId id, const std::function<TensorId(TensorId)>& move,
                const std::vector<int64_t>& sources) {
  const Tensor old = builder.tensor(id);
  if (old.has_one_format()) return move(id);
  Tensor bare = old;
  bare.encodings.clear();
  bare.blocks.reset();
  Tensor result = builder.tensor(move(builder.constant(std::move(bare))));
  if (!result.is_constant)
    refuse("weights '{}' would grow too large, to {}", old.name, to_string(result.shape));
  result.encodings = old.encodings;
  result.encoded_axis = result.rank() - 1;
  result.blocks = old.blocks;
  if (old.encodings.size() > 1 && !sources.empty()) {
    result.encodings.clear();
    for (const int64_t source : sources) result.encodings.push_back(old.encoding(source));
  }
  return builder.constant(std::move(result));
}

TensorId reshape_weights(GraphBuilder& builder, TensorId id, const Shape& shape) {
  if (builder.shape(id) == shape) return id;
  return relaid(builder, id, [&](TensorId bare) { return builder.reshape(bare, shape); });
}

std::optional<TensorId> constant_bias(GraphBuilder& builder, const Product& product, int64_t outputs) {
  if (!product.bias || !builder.tensor(*product.bias).is_constant) return std::nullopt;
  const Shape shape = with_rank(builder.shape(*product.bias), 1);
  if (element_count(shape) == 1) return broadcast_to(builder, builder.reshape(*product.bias, {1}), {outputs});
  if (shape.back() != outputs || element_count(shape) != outputs) return std::nullopt;
  return reshape_weights(builder, *product.bias, {outputs});
}

TensorId with_bias(GraphBuilder& builder, Product product, std::optional<TensorId> staged_bias,
                   const Sum& sum) {
  const std::optional<TensorId> bias = std::exchange(product.bias, staged_bias);
  if (!bias || staged_bias) return sum(product);
  if (is_exact(product))
    refuse("an exact sum needs one matrix of weights, and a constant bias for each output");
  Product unrounded = product;
  unrounded.result = kWideFloat;
  unrounded.stage = {};
  const TensorId sums = sum(unrounded);
  if (with_rank(builder.shape(sums), builder.tensor(*bias).rank()) !=
      broadcast_shapes(builder.shape(sums), builder.shape(*bias))) {
    refuse("its bias {} does not fit its result {}", to_string(builder.shape(*bias)),
           to_string(builder.shape(sums)));
  }
  const Format& format = product.result;
  const TensorId total =
      builder.reshape(builder.apply(Binary{Binary::Kind::kAdd}, {sums, *bias}, format), builder.shape(sums));
  if (product.stage.lowest == -kInfinity && product.stage.highest == kInfinity) return total;
  return builder.apply(
      Unary{Unary::Kind::kClamp, format.real(product.stage.lowest), format.real(product.stage.highest)},
      {total});
}

TensorId with_checked_filter(GraphBuilder& builder, Product product, int64_t groups, const Sum& sum) {
  const Shape x = builder.shape(product.x);
  const Shape filter = builder.shape(product.weights);
  if (filter.size() != x.size() || groups < 1 || x.back() % groups != 0 ||
      filter[filter.size() - 2] != x.back() / groups || filter.back() % groups != 0) {
    refuse("weights '{}' of shape {} do not fit the input {} in {} groups",
           builder.tensor(product.weights).name, to_string(filter), to_string(x), groups);
  }
  if (builder.tensor(product.weights).blocks && element_count(filter) != x.back() / groups * filter.back())
    refuse("weights in blocks must have a single tap");
  product.weights = scaled_by_output(builder, product.weights, std::ssize(filter) - 1, is_exact(product));
  return with_bias(builder, product, constant_bias(builder, product, filter.back()), sum);
}

}  // namespace hexlane::graph

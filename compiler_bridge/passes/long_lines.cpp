#include "compiler_bridge/passes/long_lines.h"

#include <cmath>
#include <numeric>

#include "compiler_bridge/kernels/lanes/limits.h"

namespace hexlane::passes {
namespace {

using namespace graph;
using enum Binary::Kind;

TensorId wide(GraphBuilder& builder, Binary::Kind kind, TensorId a, TensorId b) {
  return builder.apply(Binary{kind}, {a, b}, kWideFloat);
}

// Differences of stored integers are exact, and those of their real values would not be.
TensorId as_stored(GraphBuilder& builder, TensorId x) { return builder.relabel(x, {builder.format(x).type}); }

}  // namespace

TensorId in_steps(GraphBuilder& builder, const ArgMax& op, TensorId x, const Format& result) {
  const Format index{DataType::kI32};
  x = as_stored(builder, x);
  Shape along(builder.shape(x).size(), 1);
  along[op.axis] = builder.shape(x)[op.axis];
  std::vector<double> indices(along[op.axis]);
  std::iota(indices.begin(), indices.end(), 0);
  const TensorId best =
      builder.apply(Reduce{op.finds_least ? Reduce::Kind::kMin : Reduce::Kind::kMax, {op.axis}}, {x});
  TensorId is_best = builder.apply(Binary{kEqual}, {x, best});
  if (builder.format(x).is_float())
    is_best = builder.apply(Binary{kOr}, {is_best, builder.apply(Unary{Unary::Kind::kIsNan}, {x})});
  const TensorId places = builder.apply(Select{}, {is_best, builder.constant(indices, along, index),
                                                   builder.scalar(op.takes_last ? -1 : INT32_MAX, index)});
  const TensorId place =
      builder.apply(Reduce{op.takes_last ? Reduce::Kind::kMax : Reduce::Kind::kMin, {op.axis}}, {places});
  return result == index ? place : builder.apply(Unary{Unary::Kind::kCast}, {place}, result);
}

TensorId in_steps(GraphBuilder& builder, const Softmax& op, TensorId x, const Format& result) {
  const double gain = op.beta * builder.format(x).scale();
  x = as_stored(builder, x);
  TensorId exponents = wide(builder, kSubtract, x, builder.apply(Reduce{Reduce::Kind::kMax, {op.axis}}, {x}));
  if (gain != 1) exponents = wide(builder, kMultiply, exponents, builder.scalar(gain));
  const TensorId weights = builder.apply(Unary{Unary::Kind::kExp}, {exponents});
  const TensorId sum = builder.apply(Reduce{Reduce::Kind::kSum, {op.axis}}, {weights});
  if (op.takes_log)
    return builder.apply(Binary{kSubtract}, {exponents, builder.apply(Unary{Unary::Kind::kLog}, {sum})},
                         result);
  return builder.apply(Binary{kMultiply}, {weights, builder.apply(Unary{Unary::Kind::kReciprocal}, {sum})},
                       result);
}

TensorId in_steps(GraphBuilder& builder, const Norm& op, TensorId x, const Format& result) {
  Reduce mean{Reduce::Kind::kMean, std::vector<int64_t>(op.end_axis - op.first_axis)};
  std::iota(mean.axes.begin(), mean.axes.end(), op.first_axis);
  if (op.centres) {
    // From the greatest element, so that the mean of a flat line is exact.
    x = wide(builder, kSubtract, x, builder.apply(Reduce{Reduce::Kind::kMax, mean.axes}, {x}, kWideFloat));
    x = wide(builder, kSubtract, x, builder.apply(mean, {x}));
  }
  const TensorId variance =
      builder.apply(mean, {builder.apply(Unary{Unary::Kind::kSquare}, {x}, kWideFloat)});
  const TensorId padded =
      wide(builder, kAdd, variance, builder.scalar(std::max(op.epsilon, kernels::kLeastFloatVariance)));
  return builder.apply(Binary{kMultiply}, {x, builder.apply(Unary{Unary::Kind::kRsqrt}, {padded})}, result);
}

}  // namespace hexlane::passes

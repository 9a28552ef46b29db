#include <algorithm>

#include "compiler_bridge/import/tflite/integer_math.h"
#include "compiler_bridge/import/tflite/windows.h"
#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

using graph::Pool;
using graph::Reduce;

enum PoolField : uint8_t { kWindow = 3, kPoolActivation = 5 };

TensorId pooled(const Operation& op, TensorId x, Pool::Kind kind) {
  const Shape window = read_spatial(op, kWindow, 2);
  const graph::Pooling pooling{kind, window, read_sliding(op, spatial_sizes(op.builder.shape(x)), window)};
  return graph::pool(op.builder, x, pooling, op.builder.format(x));
}

TensorId pool(const Operation& op, Pool::Kind kind) {
  const TensorId x = stored_as(op.builder, op.input_of_rank(0, 4), op.result());
  if (kind == Pool::Kind::kAverage && !op.result().is_float()) kind = Pool::Kind::kStoredAverage;
  return clamped(op.builder, pooled(op, x, kind), op.activation(kPoolActivation));
}

TensorId l2_pool(const Operation& op) {
  if (!op.result().is_float()) refuse("only floats are supported");
  const TensorId squares =
      op.builder.apply(Unary{Unary::Kind::kSquare}, {op.input_of_rank(0, 4)}, graph::kWideFloat);
  const TensorId mean = pooled(op, squares, Pool::Kind::kAverage);
  return clamped(op.builder, op.builder.apply(Unary{Unary::Kind::kSqrt}, {mean}, op.result()),
                 op.activation(kPoolActivation));
}

// Axes may repeat; with none, nothing is reduced.
TensorId reduced(const Operation& op, TensorId x, Reduce::Kind kind, const Format& result) {
  const Shape axes = op.builder.tensor(x).rank() == 0 ? Shape{} : op.integers(1);
  return graph::reduce(op.builder, x, kind, axes, op.options().flag(0), result);
}

// The count goes into the mantissa, which is truncated.
Multiplier divided(Multiplier multiplier, int64_t count) {
  const int shift =
      std::min({static_cast<int>(std::bit_width<uint64_t>(count)) - 1, 32, 31 + multiplier.exponent});
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << shift) / count), multiplier.exponent - shift};
}

TensorId sum_or_mean(const Operation& op, Reduce::Kind kind) {
  GraphBuilder& builder = op.builder;
  const TensorId x = plain(builder, op.input(0));
  const Format input = builder.format(op.input(0));
  if (!is_scaled(input)) return reduced(op, x, kind, builder.format(x));
  const IntegerMath math(builder);
  TensorId sum = reduced(op, x, Reduce::Kind::kSum, kInt32);
  const int64_t count = builder.tensor(x).elements() / builder.tensor(sum).elements();
  if (!fits_int32(count * input.zero_point())) refuse("a sum of {} elements does not fit 32 bits", count);
  if (input.zero_point() != 0)
    sum = math.apply(Binary::Kind::kSubtract, sum, math.number(count * input.zero_point()));
  const Multiplier multiplier = Multiplier::of(input.scale() / op.result().scale());
  return math.store(sum, kind == Reduce::Kind::kMean ? divided(multiplier, count) : multiplier, op.result());
}

TensorId reduce_stored(const Operation& op, Reduce::Kind kind) {
  if (kind == Reduce::Kind::kProduct && is_scaled(op.result())) refuse("quantised tensors are not supported");
  const TensorId x = plain(op.builder, op.input(0));
  return reduced(op, x, kind, op.builder.format(x));
}

TensorId arg_extreme(const Operation& op, bool finds_least) {
  const TensorId x = op.input(0);
  const int64_t axis = graph::resolve_axis(op.integer(1), op.builder.tensor(x).rank());
  return common::arg_max(op.builder, x, {axis, finds_least}, false, {op.result().type});
}

int64_t last_axis(const Operation& op) {
  return graph::resolve_axis(-1, op.builder.tensor(op.input(0)).rank());
}

TensorId softmax(const Operation& op) {
  return op.builder.apply(graph::Softmax{last_axis(op), op.options().scalar<float>(0)}, {op.input(0)},
                          op.result());
}

TensorId log_softmax(const Operation& op) {
  return op.builder.apply(graph::Softmax{last_axis(op), 1, true}, {op.input(0)}, op.result());
}

TensorId l2_normalisation(const Operation& op) {
  constexpr double kLeastNorm = 1e-6;
  if (op.options().flag(0)) refuse("a fused activation is not supported");
  return graph::l2_normalise(op.builder, op.input(0), {last_axis(op)}, kLeastNorm * kLeastNorm, op.result());
}

TensorId cumulative_sum(const Operation& op) {
  enum Field : uint8_t { kIsExclusive, kRunsBackwards };
  GraphBuilder& builder = op.builder;
  if (is_scaled(op.result())) refuse("quantised tensors are not supported");
  const TensorId x = plain(builder, op.input(0));
  const auto add = [&](TensorId a, TensorId b) { return builder.apply(Binary{Binary::Kind::kAdd}, {a, b}); };
  return common::scan(
      builder, x,
      {op.integer(1), op.options().flag(kIsExclusive), op.options().flag(kRunsBackwards), 0, add});
}

}  // namespace

Rules reduction_rules() {
  using enum Reduce::Kind;
  constexpr int kReducerOptions = 27;
  return {{"AVERAGE_POOL_2D", 5, with(pool, Pool::Kind::kAverage)},
          {"MAX_POOL_2D", 5, with(pool, Pool::Kind::kMax)},
          {"L2_POOL_2D", 5, l2_pool, "Floats only."},
          {"MEAN", kReducerOptions, with(sum_or_mean, kMean)},
          {"SUM", kReducerOptions, with(sum_or_mean, kSum)},
          {"REDUCE_MAX", kReducerOptions, with(reduce_stored, kMax)},
          {"REDUCE_MIN", kReducerOptions, with(reduce_stored, kMin)},
          {"REDUCE_ANY", kReducerOptions, with(reduce_stored, kMax)},
          {"REDUCE_ALL", kReducerOptions, with(reduce_stored, kMin)},
          {"REDUCE_PROD", kReducerOptions, with(reduce_stored, kProduct), "Not quantised."},
          {"ARG_MAX", 0, with(arg_extreme, false)},
          {"ARG_MIN", 0, with(arg_extreme, true)},
          {"CUMSUM", 102, cumulative_sum, "Not quantised."},
          {"SOFTMAX", 9, softmax, kWithinAStep},
          {"LOG_SOFTMAX", 0, log_softmax, kWithinAStep},
          {"L2_NORMALIZATION", 12, l2_normalisation, kWithinAStep}};
}

}  // namespace hexlane::tflite

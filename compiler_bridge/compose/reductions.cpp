#include <algorithm>

#include "compiler_bridge/compose/parts.h"
#include "isa/support/error.h"

namespace hexlane::graph {

TensorId reduce(GraphBuilder& builder, TensorId x, Reduce::Kind kind, const std::vector<int64_t>& axes,
                bool keeps_axes, const Format& result) {
  if (axes.empty()) return builder.convert(x, result);
  Shape shape = builder.shape(x);
  Reduce op{kind, axes};
  for (int64_t& axis : op.axes) axis = resolve_axis(axis, std::ssize(shape));
  std::ranges::sort(op.axes);
  op.axes.erase(std::ranges::unique(op.axes).begin(), op.axes.end());
  const TensorId reduced = builder.apply(op, {x}, result);
  if (keeps_axes) return reduced;
  for (const int64_t axis : op.axes) shape[axis] = 0;
  std::erase(shape, 0);
  return builder.reshape(reduced, shape);
}

TensorId l2_normalise(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& axes, double epsilon,
                      const Format& result) {
  const TensorId squares = builder.apply(Unary{Unary::Kind::kSquare}, {x}, kWideFloat);
  const TensorId sums = reduce(builder, squares, Reduce::Kind::kSum, axes, true, kWideFloat);
  const TensorId bounded = builder.apply(Unary{Unary::Kind::kClamp, epsilon, kInfinity}, {sums});
  return builder.apply(Binary{Binary::Kind::kMultiply},
                       {x, builder.apply(Unary{Unary::Kind::kRsqrt}, {bounded})}, result);
}

TensorId group_norm(GraphBuilder& builder, TensorId x, const std::vector<TensorId>& parameters,
                    int64_t groups, double epsilon, const Format& result) {
  const Shape shape = builder.shape(x);
  const int64_t rank = std::ssize(shape);
  if (rank < 2 || groups < 1 || shape.back() % groups != 0)
    refuse("the channels of {} do not make {} groups", to_string(shape), groups);
  const int64_t channels = shape.back();
  const auto normalise = [&](TensorId input, int64_t first, int64_t end, const Shape& parameter_shape) {
    std::vector inputs{input};
    for (const TensorId parameter : parameters) inputs.push_back(builder.reshape(parameter, parameter_shape));
    return builder.apply(Norm{first, end, epsilon}, inputs, result);
  };
  if (groups == 1) return normalise(x, 1, rank, {channels});
  if (groups == channels && rank > 2) return normalise(x, 1, rank - 1, {channels});
  const TensorId planes = to_channels_first(builder, x);
  const Shape view{shape[0], groups, channels / groups, around_axes(shape, 1, rank - 1)[1]};
  const TensorId normalised = normalise(builder.reshape(planes, view), 2, 4, {groups, channels / groups, 1});
  return to_channels_last(builder, builder.reshape(normalised, builder.shape(planes)));
}

}  // namespace hexlane::graph

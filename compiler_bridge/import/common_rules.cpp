#include "compiler_bridge/import/common_rules.h"

#include <algorithm>

#include "isa/support/error.h"

namespace hexlane::common {
namespace {

using graph::kInfinity;
using graph::resolve_axis;

Shape every_other(const Shape& pairs, size_t first) {
  Shape entries(pairs.size() / 2);
  for (size_t axis = 0; axis < entries.size(); ++axis) entries[axis] = pairs[2 * axis + first];
  return entries;
}

}  // namespace

Shape with_free_size(Shape shape, int64_t elements) {
  const auto rest = std::ranges::find(shape, -1);
  if (rest != shape.end()) *rest = 1;
  at_place("its new shape", [&] { check_shape(shape); });
  if (rest != shape.end()) *rest = std::max<int64_t>(elements / element_count(shape), 1);
  return shape;
}

Shape squeezed(const Shape& shape, Shape axes) {
  for (int64_t& axis : axes) axis = resolve_axis(axis, std::ssize(shape));
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool goes = axes.empty() ? shape[axis] == 1 : std::ranges::count(axes, axis) > 0;
    if (goes && shape[axis] != 1) refuse("axis {} of {} is not of size 1", axis, to_string(shape));
    if (!goes) result.push_back(shape[axis]);
  }
  return result;
}

Shape unsqueezed(Shape shape, int64_t axis) {
  shape.insert(shape.begin() + resolve_axis(axis, std::ssize(shape) + 1), 1);
  return shape;
}

Shape at_starts(const Shape& pairs) { return every_other(pairs, 0); }
Shape at_ends(const Shape& pairs) { return every_other(pairs, 1); }

std::pair<double, double> activation_bounds(int64_t code) {
  constexpr std::pair<double, double> kBounds[] = {{-kInfinity, kInfinity}, {0, kInfinity}, {-1, 1}, {0, 6}};
  if (code < 0 || code >= std::ssize(kBounds)) refuse("fused activation {} is unknown", code);
  return kBounds[code];
}

TensorId of_rank(const GraphBuilder& builder, TensorId x, size_t input, int64_t rank) {
  if (builder.tensor(x).rank() != rank)
    refuse("its input {} is {}, and must have {} axes", input, to_string(builder.shape(x)), rank);
  return x;
}

TensorId slice(GraphBuilder& builder, TensorId x, const Shape& start, Shape size) {
  for (size_t axis = 0; axis < size.size(); ++axis) {
    if (size[axis] == -1) size[axis] = builder.shape(x).at(axis) - start.at(axis);
  }
  return builder.apply(graph::Slice{start, Shape(size.size(), 1), size}, {x});
}

TensorId reverse(GraphBuilder& builder, TensorId x, int64_t axis) {
  const int64_t size = builder.shape(x)[resolve_axis(axis, builder.tensor(x).rank())];
  return builder.slice(x, axis, size - 1, size, -1);
}

std::vector<TensorId> split_evenly(GraphBuilder& builder, TensorId x, int64_t axis, int64_t parts) {
  const int64_t size = builder.shape(x)[resolve_axis(axis, builder.tensor(x).rank())];
  if (size % parts != 0) refuse("an axis of {} does not split into {}", size, parts);
  return graph::split(builder, x, axis, Shape(parts, size / parts));
}

TensorId shuffle_channels(GraphBuilder& builder, TensorId x, int64_t axis, int64_t groups) {
  const Shape shape = builder.shape(x);
  axis = resolve_axis(axis, std::ssize(shape));
  const Shape view = graph::around_axes(shape, axis, axis + 1);
  if (groups < 1 || view[1] % groups != 0) refuse("{} channels do not make {} groups", view[1], groups);
  return graph::shuffle(builder, x, {view[0], groups, view[1] / groups, view[2]}, {0, 2, 1, 3}, shape);
}

TensorId as_rows(GraphBuilder& builder, TensorId x, int64_t depth) {
  const int64_t elements = builder.tensor(x).elements();
  if (elements % depth != 0) refuse("its input {} is not rows of {}", to_string(builder.shape(x)), depth);
  return builder.reshape(x, {elements / depth, depth});
}

TensorId arg_max(GraphBuilder& builder, TensorId x, const graph::ArgMax& op, bool keeps_axis,
                 const graph::Format& result) {
  const TensorId indices = builder.apply(op, {x}, result);
  return keeps_axis ? indices : builder.reshape(indices, squeezed(builder.shape(indices), {op.axis}));
}

// Each step doubles how far back an element has seen.
TensorId scan(GraphBuilder& builder, TensorId x, const Scan& op) {
  const Shape shape = builder.shape(x);
  const int64_t axis = resolve_axis(op.axis, std::ssize(shape));
  const auto moved = [&](int64_t distance) {
    graph::Pad pad{.before = Shape(shape.size()), .after = Shape(shape.size()), .value = op.neutral};
    (op.runs_backwards ? pad.after : pad.before)[axis] = distance;
    return builder.slice(builder.apply(pad, {x}), axis, op.runs_backwards ? distance : 0, shape[axis]);
  };
  if (op.is_exclusive) x = moved(1);
  for (int64_t distance = 1; distance < shape[axis]; distance *= 2) x = op.combine(x, moved(distance));
  return x;
}

}  // namespace hexlane::common

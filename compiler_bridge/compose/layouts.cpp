#include <algorithm>
#include <utility>

#include "compiler_bridge/compose/parts.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

TensorId rotate_channels(GraphBuilder& builder, TensorId x, bool to_last) {
  std::vector<int64_t> order = counting(builder.tensor(x).rank());
  if (order.size() < 3) return x;
  std::rotate(order.begin() + 1, to_last ? order.begin() + 2 : order.end() - 1, order.end());
  return builder.transpose(x, order);
}

// Each repeated axis adds two to the rank of a Broadcast, so there may have to be several.
TensorId repeat(GraphBuilder& builder, TensorId x, Shape repeats, bool in_place) {
  Shape shape = builder.shape(x);
  if (repeats.size() != shape.size())
    refuse("its repeats {} do not match its input {}", to_string(repeats), to_string(shape));
  check_shape(repeats);
  if (element_count(repeats) == 1) return x;
  if (element_count(repeats) > kMaxElements / element_count(shape))
    refuse("{} repeated {} times is above the limit of {} elements", to_string(shape), to_string(repeats),
           kMaxElements);
  Shape view{1};
  Shape wide{1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t times = std::ssize(view) + 2 <= kMaxRank ? std::exchange(repeats[axis], 1) : 1;
    const size_t holder = view.size() - 1 + (times > 1 && !in_place ? 2 : 0);
    if (times > 1) {
      view.insert(view.end(), {1, 1});
      wide.insert(wide.end(), {times, 1});
    }
    wide[holder] = view[holder] *= shape[axis];
    shape[axis] *= times;
  }
  const TensorId repeated = builder.apply(Broadcast{wide}, {builder.reshape(x, view)});
  return repeat(builder, builder.reshape(repeated, shape), repeats, in_place);
}

bool has_bit(int64_t mask, size_t bit) { return (mask >> bit & 1) != 0; }

// How many axes of the input no entry names.
int64_t unnamed_axes(const StridedSlice& slice, const Shape& shape) {
  const size_t entries = slice.begin.size();
  if (slice.end.size() != entries || slice.step.size() != entries || entries > 2 * kMaxRank)
    refuse("its begins, ends and steps must be as many as each other, and at most {}", 2 * kMaxRank);
  int64_t unnamed = std::ssize(shape);
  int ellipses = 0;
  for (size_t entry = 0; entry < entries; ++entry) {
    if (has_bit(slice.ellipsis_mask, entry)) ++ellipses;
    if (!has_bit(slice.ellipsis_mask | slice.new_axis_mask, entry)) --unnamed;
  }
  if (unnamed < 0) refuse("it slices more axes than {} has", to_string(shape));
  if (ellipses > 1) refuse("it has more than one ellipsis");
  return unnamed;
}

Range range_of(const StridedSlice& slice, size_t entry, int64_t extent) {
  const auto bound = [&](int64_t mask, const Shape& bounds) {
    return has_bit(mask, entry) ? std::nullopt : std::optional(bounds[entry]);
  };
  if (!has_bit(slice.shrink_mask, entry))
    return python_range(extent, bound(slice.begin_mask, slice.begin), bound(slice.end_mask, slice.end),
                        slice.step[entry]);
  const int64_t index = bound(slice.begin_mask, slice.begin).value_or(0);
  if (index < -extent || index >= extent) refuse("index {} is outside an axis of {}", index, extent);
  return {index < 0 ? index + extent : index, 1};
}

Shape image_shape(const GraphBuilder& builder, TensorId x, int64_t block) {
  Shape shape = builder.shape(x);
  if (shape.size() != 4) refuse("its input {} must have rank 4", to_string(shape));
  if (block < 1 || block > kMaxPieces) refuse("its block size {} must be from 1 to {}", block, kMaxPieces);
  return shape;
}

}  // namespace

TensorId to_channels_last(GraphBuilder& builder, TensorId x) { return rotate_channels(builder, x, true); }
TensorId to_channels_first(GraphBuilder& builder, TensorId x) { return rotate_channels(builder, x, false); }

TensorId concat(GraphBuilder& builder, const std::vector<TensorId>& inputs, int64_t axis,
                const Format& result) {
  if (inputs.empty()) refuse("it has nothing to join");
  const Concat op{resolve_axis(axis, builder.tensor(inputs[0]).rank())};
  std::vector<TensorId> parts = inputs;
  for (TensorId& part : parts) part = builder.convert(part, result);
  return parts.size() == 1 ? parts[0] : builder.apply(op, parts, result);
}

TensorId pack(GraphBuilder& builder, const std::vector<TensorId>& inputs, int64_t axis,
              const Format& result) {
  std::vector<TensorId> parts = inputs;
  for (TensorId& part : parts) {
    Shape shape = builder.shape(part);
    shape.insert(shape.begin() + resolve_axis(axis, std::ssize(shape) + 1), 1);
    part = builder.reshape(part, shape);
  }
  return concat(builder, parts, axis, result);
}

std::vector<TensorId> split(GraphBuilder& builder, TensorId x, int64_t axis, const Shape& sizes) {
  const int64_t along = resolve_axis(axis, builder.tensor(x).rank());
  const int64_t extent = builder.shape(x)[along];
  need_at_most(std::ssize(sizes), kMaxPieces, "pieces");
  std::vector<TensorId> pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 1 || size > extent - start) break;
    pieces.push_back(builder.slice(x, along, start, size));
    start += size;
  }
  if (start != extent || pieces.size() != sizes.size())
    refuse("its sizes {} must be above 0 and add up to {}", to_string(sizes), extent);
  return pieces;
}

std::vector<TensorId> unpack(GraphBuilder& builder, TensorId x, int64_t axis) {
  Shape shape = builder.shape(x);
  const int64_t along = resolve_axis(axis, std::ssize(shape));
  need_at_most(shape[along], kMaxPieces, "pieces");
  std::vector<TensorId> pieces = split(builder, x, along, Shape(shape[along], 1));
  shape.erase(shape.begin() + along);
  for (TensorId& piece : pieces) piece = builder.reshape(piece, shape);
  return pieces;
}

TensorId tile(GraphBuilder& builder, TensorId x, const Shape& repeats) {
  return repeat(builder, x, repeats, false);
}

TensorId stretch(GraphBuilder& builder, TensorId x, const Shape& repeats) {
  return repeat(builder, x, repeats, true);
}

TensorId broadcast_to(GraphBuilder& builder, TensorId x, const Shape& shape) {
  check_shape(shape);
  const Shape own = with_rank(builder.shape(x), shape.size());
  if (broadcast_shapes(own, shape) != shape)
    refuse("{} does not broadcast to {}", to_string(builder.shape(x)), to_string(shape));
  const TensorId ranked = builder.reshape(x, own);
  return own == shape ? ranked : builder.apply(Broadcast{shape}, {ranked});
}

Range python_range(int64_t extent, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step) {
  if (step == 0) refuse("its step is 0");
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = extent + lowest;
  const auto resolve = [&](std::optional<int64_t> index, int64_t absent) {
    return index ? std::clamp(*index < 0 ? *index + extent : *index, lowest, highest) : absent;
  };
  const int64_t start = resolve(begin, step > 0 ? lowest : highest);
  const int64_t stop = resolve(end, step > 0 ? highest : lowest);
  const int64_t distance = std::max<int64_t>(0, step > 0 ? stop - start : start - stop);
  return {start, ceil_div(distance, std::abs(std::clamp(step, -kMaxElements, kMaxElements)))};
}

TensorId strided_slice(GraphBuilder& builder, TensorId x, const StridedSlice& slice) {
  const Shape shape = builder.shape(x);
  const int64_t unnamed = unnamed_axes(slice, shape);
  Slice op{Shape(shape.size(), 0), Shape(shape.size(), 1), shape};
  Shape result;
  int64_t axis = 0;
  for (size_t entry = 0; entry < slice.begin.size(); ++entry) {
    if (has_bit(slice.ellipsis_mask, entry)) {
      result = joined({result, axes_between(shape, axis, axis + unnamed)});
      axis += unnamed;
    } else if (has_bit(slice.new_axis_mask, entry)) {
      result.push_back(1);
    } else {
      const Range range = range_of(slice, entry, shape[axis]);
      if (range.size == 0) refuse("it takes nothing from axis {} of {}", axis, to_string(shape));
      op.start[axis] = range.start;
      op.step[axis] = range.size > 1 ? slice.step[entry] : 1;
      op.size[axis++] = range.size;
      if (!has_bit(slice.shrink_mask, entry)) result.push_back(range.size);
    }
  }
  const bool takes_all = op.size == shape && op.step == Shape(shape.size(), 1);
  return builder.reshape(takes_all ? x : builder.apply(op, {x}),
                         joined({result, axes_between(shape, axis, std::ssize(shape))}));
}

TensorId depth_to_space(GraphBuilder& builder, TensorId x, int64_t block, bool channels_outermost) {
  const Shape from = image_shape(builder, x, block);
  if (from[3] % (block * block) != 0)
    refuse("{} channels do not make blocks of {} x {}", from[3], block, block);
  const int64_t channels = from[3] / (block * block);
  const Shape to{from[0], from[1] * block, from[2] * block, channels};
  if (channels_outermost)
    return shuffle(builder, x, {from[0], from[1], from[2], channels, block, block}, {0, 1, 4, 2, 5, 3}, to);
  return shuffle(builder, x, {from[0], from[1], from[2], block, block, channels}, {0, 1, 3, 2, 4, 5}, to);
}

TensorId space_to_depth(GraphBuilder& builder, TensorId x, int64_t block, bool channels_outermost) {
  const Shape from = image_shape(builder, x, block);
  if (from[1] % block != 0 || from[2] % block != 0)
    refuse("{} x {} pixels do not make blocks of {} x {}", from[1], from[2], block, block);
  const Shape to{from[0], from[1] / block, from[2] / block, from[3] * block * block};
  return shuffle(builder, x, {from[0], to[1], block, to[2], block, from[3]},
                 channels_outermost ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 1, 3, 2, 4, 5}, to);
}

}  // namespace hexlane::graph

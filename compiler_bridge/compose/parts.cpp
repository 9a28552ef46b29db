#include "compiler_bridge/compose/parts.h"

#include <algorithm>
#include <numeric>

#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

constexpr int64_t kMaxStep = 1 << 20;

void complete(Shape& entries, int64_t axes, int64_t usual, int64_t least, std::string_view what) {
  if (entries.empty()) entries.assign(axes, usual);
  if (std::ssize(entries) != axes) refuse("its {} {} must have {} entries", what, to_string(entries), axes);
  if (std::ranges::any_of(entries, [&](int64_t entry) { return entry < least || entry > kMaxStep; }))
    refuse("its {} {} must be from {} to {}", what, to_string(entries), least, kMaxStep);
}

}  // namespace

void need_at_most(int64_t count, int64_t limit, std::string_view what) {
  if (count > limit) refuse("it needs {} {}; the limit is {}", count, what, limit);
}

Shape joined(std::initializer_list<Shape> shapes) {
  Shape result;
  for (const Shape& shape : shapes) result.insert(result.end(), shape.begin(), shape.end());
  return result;
}

Shape axes_between(const Shape& shape, int64_t first, int64_t end) {
  return {shape.begin() + first, shape.begin() + end};
}

std::vector<int64_t> counting(int64_t count) {
  need_at_most(count, kMaxTableEntries, "constant indices");
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

int64_t spatial_rank(const Shape& shape) {
  if (shape.size() < 3 || shape.size() > 5) refuse("its input {} must have rank 3, 4 or 5", to_string(shape));
  return std::ssize(shape) - 2;
}

Sliding completed(Sliding sliding, int64_t axes, bool may_crop) {
  complete(sliding.stride, axes, 1, 1, "strides");
  complete(sliding.dilation, axes, 1, 1, "dilations");
  for (Shape* padding : {&sliding.pad_before, &sliding.pad_after})
    complete(*padding, axes, 0, may_crop ? -kMaxStep : 0, "padding");
  return sliding;
}

Convolution::Pair as_pair(const Shape& entries, int64_t missing) {
  return {entries.size() > 1 ? entries[entries.size() - 2] : missing, entries.back()};
}

int64_t window_span(int64_t taps, int64_t dilation) {
  if (taps < 1 || taps > kMaxElements) refuse("its window cannot have a size of {}", taps);
  return (taps - 1) * dilation + 1;
}

void pad_to_same(Sliding& sliding, const Shape& sizes, const Shape& window, bool odd_one_first) {
  if (window.size() != sizes.size())
    refuse("its window {} does not match the sizes {}", to_string(window), to_string(sizes));
  sliding = completed({sliding.stride, sliding.dilation}, std::ssize(sizes));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t last_start = round_up(sizes[axis], sliding.stride[axis]) - sliding.stride[axis];
    const int64_t total =
        std::max<int64_t>(0, last_start + window_span(window[axis], sliding.dilation[axis]) - sizes[axis]);
    sliding.pad_before[axis] = (total + (odd_one_first ? 1 : 0)) / 2;
    sliding.pad_after[axis] = total - sliding.pad_before[axis];
  }
}

TensorId index_constant(GraphBuilder& builder, const std::vector<int64_t>& indices, const Shape& shape) {
  return builder.constant(std::vector<double>(indices.begin(), indices.end()), shape, kIndexFormat);
}

TensorId pad_with_zeros(GraphBuilder& builder, TensorId x, int64_t axis, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  const Shape none(builder.tensor(x).rank());
  Pad pad{none, none, Pad::Mode::kConstant, builder.format(x).nearest(0)};
  pad.before[axis] = before;
  pad.after[axis] = after;
  return builder.apply(pad, {x});
}

TensorId shuffle(GraphBuilder& builder, TensorId x, const Shape& view, const std::vector<int64_t>& order,
                 const Shape& shape) {
  std::vector<int64_t> moved = order;
  std::erase_if(moved, [&](int64_t axis) { return view[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return builder.reshape(x, shape);
  return builder.reshape(builder.transpose(builder.reshape(x, view), order), shape);
}

}  // namespace hexlane::graph

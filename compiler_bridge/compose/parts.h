#pragma once

#include "compiler_bridge/compose/composites.h"

// What the composites share among themselves.
namespace hexlane::graph {

inline constexpr Format kIndexFormat{DataType::kI32};

// Sizes come from files, so what is made for each entry of one has a limit.
inline constexpr int64_t kMaxTableEntries = 1 << 24;
inline constexpr int64_t kMaxPieces = 1 << 14;
void need_at_most(int64_t count, int64_t limit, std::string_view what);

Shape joined(std::initializer_list<Shape> shapes);
Shape axes_between(const Shape& shape, int64_t first, int64_t end);
std::vector<int64_t> counting(int64_t count);

// How many axes lie between the batch and the channels; refuses any but 1 to 3.
int64_t spatial_rank(const Shape& shape);

// With an entry for each axis, each within its limits. Only `may_crop` allows negative padding.
Sliding completed(Sliding sliding, int64_t axes, bool may_crop = false);

// The entries of one or two axes as those of H and W.
Convolution::Pair as_pair(const Shape& entries, int64_t missing);

// How many positions a window covers from its first tap to its last.
int64_t window_span(int64_t taps, int64_t dilation);

TensorId index_constant(GraphBuilder& builder, const std::vector<int64_t>& indices, const Shape& shape);
TensorId pad_with_zeros(GraphBuilder& builder, TensorId x, int64_t axis, int64_t before, int64_t after);

// x seen as `view` and transposed, in the given shape.
TensorId shuffle(GraphBuilder& builder, TensorId x, const Shape& view, const std::vector<int64_t>& order,
                 const Shape& shape);

// As tile(), but each element is repeated in its place.
TensorId stretch(GraphBuilder& builder, TensorId x, const Shape& repeats);

// Axes that shrink most go first, and of equals the inner one, so that partial results are small.
std::vector<int64_t> resizing_order(const Shape& from, const Shape& to);

// Along each axis, the elements at these positions, or all if there are none. It repeats or slices if it can.
TensorId pick_positions(GraphBuilder& builder, TensorId x, const std::vector<Shape>& positions);

}  // namespace hexlane::graph

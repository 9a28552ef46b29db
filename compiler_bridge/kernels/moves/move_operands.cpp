#include <algorithm>

#include "compiler_bridge/kernels/moves/move_kernels.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kShortRowBytes = 64;  // DRAM would not send less of such a row for being asked for less.
constexpr int64_t kLongRunBytes = 256;

// Follows the longest stretch, with a window that is wide enough for the others. Without a work axis to
// follow, it covers them all.
Dimension dimension_for(const MoveAxis& axis, const std::optional<size_t>& work_axis, int input,
                        int64_t extent) {
  const bool joins = std::ranges::any_of(axis.stretches, [](const Stretch& one) { return one.input > 0; });
  std::vector<Stretch> own;
  std::ranges::copy_if(axis.stretches, std::back_inserter(own),
                       [&](const Stretch& stretch) { return stretch.input == (joins ? input : 0); });
  if (own.empty()) return {extent};
  const int64_t stride = work_axis ? std::ranges::max(own, {}, &Stretch::count).step : 0;
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (const Stretch& stretch : own) {
    for (const int64_t position : {stretch.destination, stretch.end() - 1}) {
      least = std::min(least, stretch.source_of(position) - position * stride);
      most = std::max(most, stretch.source_of(position) - position * stride);
    }
  }
  Dimension dimension{extent, {}, most - least + 1, least};
  if (work_axis && stride != 0) dimension.terms = {{*work_axis, stride}};
  return dimension;
}

// The first of the last few axes, which together hold `bytes` or more.
size_t first_inner_axis(const Shape& shape, int64_t bytes) {
  size_t axis = shape.size();
  for (int64_t held = 1; axis > 0 && held < bytes;) held *= shape[--axis];
  return axis;
}

}  // namespace

void lay_out_move(TiledKernel& kernel, const Move& move, size_t work_axes, graph::TensorId result) {
  const Shape shape = move.shape();
  for (int input = 0; input < std::ssize(move.inputs); ++input) {
    const Shape& from = move.shapes[input];
    const Shape strides = dense_strides(from);
    Operand operand{move.inputs[input], std::vector<Dimension>(from.size())};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t source = move.axes[axis].from;
      std::optional<size_t> work_axis;
      if (axis < work_axes) work_axis = axis;
      operand.dimensions[source] = from[source] * strides[source] <= kShortRowBytes
                                       ? Dimension{from[source], {}, from[source]}
                                       : dimension_for(move.axes[axis], work_axis, input, from[source]);
    }
    kernel.operands.push_back(std::move(operand));
  }
  Operand& made = kernel.operands.emplace_back(Operand{result});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    made.dimensions.push_back(axis < work_axes ? Dimension{shape[axis], {{axis}}}
                                               : Dimension{shape[axis], {}, shape[axis]});
    if (axis >= work_axes) continue;
    // As a family of their own, the axes that make the input's runs long need not be cut before the result's.
    const bool is_inner_in_source = move.axes[axis].from >= first_inner_axis(move.shapes[0], kLongRunBytes) &&
                                    axis < first_inner_axis(shape, kLongRunBytes) &&
                                    move.axes[axis].from != axis;
    kernel.axes.push_back({is_inner_in_source ? Axis::Family::kColumns : Axis::Family::kRows, shape[axis]});
    kernel.axes.back().is_uniform = move.axes[axis].stretches.size() == 1;
  }
}

int64_t spanned_bytes(const TiledKernel& kernel) {
  int64_t bytes = 0;
  for (const Operand& operand : kernel.inputs()) bytes += operand.bytes_spanned(kernel.all_work().size);
  return bytes;
}

}  // namespace hexlane::kernels

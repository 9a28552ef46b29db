#include "compiler_bridge/schedule/job/view.h"

#include "isa/semantics/transfer.h"

namespace hexlane::schedule {

std::optional<View> View::of_box(graph::TensorId root, const Shape& shape, int64_t element_bytes,
                                 const kernels::Box& box) {
  const Shape strides = dense_strides(shape, element_bytes);
  const Shape own_strides = dense_strides(box.size, element_bytes);
  Transfer copy{.run_bytes = element_bytes};
  for (size_t axis = shape.size(); axis-- > 0;) {
    copy.source += box.start[axis] * strides[axis];
    copy.axes.push_back({box.size[axis], strides[axis], own_strides[axis]});
  }
  copy.simplify();
  if (copy.axes.size() > 1) return std::nullopt;
  if (copy.axes.empty()) return View{root, copy.source};
  return View{root, copy.source, copy.run_bytes, copy.axes[0].source_stride};
}

std::optional<View> View::within(const View& outer, int64_t bytes) const {
  const int64_t start = outer.in_root({offset, offset + 1}).begin;
  const int64_t span = in_root({0, bytes}).size();
  if (outer.pitch == 0 || offset % outer.row_bytes + span <= outer.row_bytes)
    return View{outer.root, start, row_bytes, pitch};
  if (pitch == 0 && offset % outer.row_bytes == 0 && bytes % outer.row_bytes == 0)
    return View{outer.root, start, outer.row_bytes, outer.pitch};
  if (pitch != 0 && pitch % outer.row_bytes == 0 && offset % outer.row_bytes + row_bytes <= outer.row_bytes)
    return View{outer.root, start, row_bytes, pitch / outer.row_bytes * outer.pitch};
  return std::nullopt;
}

Interval View::in_root(Interval bytes) const {
  const auto at = [&](int64_t byte) {
    return offset + (pitch == 0 ? byte : byte / row_bytes * pitch + byte % row_bytes);
  };
  return {at(bytes.begin), at(bytes.end - 1) + 1};
}

Interval View::from_root(Interval range) const {
  const auto bytes_before = [&](int64_t byte) {
    const int64_t past = std::max<int64_t>(0, byte - offset);
    return pitch == 0 ? past : past / pitch * row_bytes + std::min(past % pitch, row_bytes);
  };
  return {bytes_before(range.begin), bytes_before(range.end)};
}

std::optional<Shape> View::strides(const kernels::Operand& operand) const {
  Shape result = dense_strides(operand.shape(), operand.element_bytes);
  if (pitch == 0) return result;
  if (row_bytes % operand.element_bytes != 0) return std::nullopt;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] % row_bytes == 0) {
      result[axis] = result[axis] / row_bytes * pitch;
    } else if (row_bytes % (result[axis] * operand.dimensions[axis].extent) != 0) {
      return std::nullopt;
    }
  }
  return result;
}

kernels::Placed View::place(const kernels::Operand& operand, const kernels::Box& part, int64_t base) const {
  std::optional<Shape> steps = strides(operand);
  if (!steps) throw std::logic_error("an operand does not suit the view of its tensor");
  kernels::Placed placed{part, base + offset, std::move(*steps), operand.element_bytes};
  for (size_t axis = 0; axis < part.start.size(); ++axis)
    placed.address += part.start[axis] * placed.strides[axis];
  return placed;
}

}  // namespace hexlane::schedule

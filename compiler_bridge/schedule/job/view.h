#pragma once

#include <optional>

#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::schedule {

// Where a tensor lies among the bytes of its root, which is the tensor that is given memory.
struct View {
  graph::TensorId root;
  int64_t offset = 0;
  int64_t row_bytes = 0;  // With a pitch, the tensor is cut into rows of this length, that far apart.
  int64_t pitch = 0;

  bool operator==(const View&) const = default;

  // Of a box of a dense array, as if that were `root`. Nothing if it would take more than one pitch.
  static std::optional<View> of_box(graph::TensorId root, const Shape& shape, int64_t element_bytes,
                                    const kernels::Box& box);

  // Where a tensor of this size lies once its root has become the view `outer`, if one pitch can say.
  std::optional<View> within(const View& outer, int64_t bytes) const;

  Interval in_root(Interval bytes) const;

  // The tensor's own bytes that lie in this range of the root, as if the tensor had no end.
  Interval from_root(Interval range) const;

  // In bytes; nothing if the operand's dimensions run across the ends of the rows.
  std::optional<Shape> strides(const kernels::Operand& operand) const;

  // A part of an operand, if the root starts at `base`.
  kernels::Placed place(const kernels::Operand& operand, const kernels::Box& part, int64_t base) const;
};

}  // namespace hexlane::schedule

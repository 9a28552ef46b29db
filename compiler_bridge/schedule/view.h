#pragma once

#include <optional>

#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::schedule {

// Where a tensor lies among the bytes of its root, which is the tensor that is given memory.
struct View {
  graph::TensorId root;
  int64_t offset = 0;
  int64_t row_bytes =
      0;  // With a pitch, the tensor is cut into rows of this length, which are that far apart.
  int64_t pitch = 0;

  Interval in_root(Interval bytes) const;

  // The tensor's own bytes that lie in this range of the root, as if the tensor had no end.
  Interval from_root(Interval range) const;

  // In bytes; nothing if the operand's dimensions run across the ends of the rows.
  std::optional<Shape> strides(const kernels::Operand& operand) const;

  // A part of an operand, if the root starts at `base`.
  kernels::Placed place(const kernels::Operand& operand, const kernels::Box& part, int64_t base) const;
};

}  // namespace hexlane::schedule

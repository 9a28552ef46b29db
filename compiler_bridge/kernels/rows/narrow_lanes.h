#pragma once

#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/rows/row_kernel.h"

// Lanes of bytes and halfwords, for the row kernels. They are held as Words, and used with Words::with().
namespace hexlane::kernels {

// The even halfwords of a vector, and the odd ones.
using HalvesAsFloats = std::array<Floats, 2>;

inline HalvesAsFloats widen_fp16(KernelBuilder& builder, Vector halves) {
  const Pair wide = builder.pair(Op::kVcvtSfHf, {halves});
  return {Floats{&builder, wide.low()}, Floats{&builder, wide.high()}};
}

inline Vector narrow_to_fp16(const HalvesAsFloats& wide) {
  return wide[1].with(Op::kVcvtHfSf, wide[0]).lanes;
}

inline bool is_quantised_halfword(const graph::Format& format) {
  return info(format.type).bits == 16 && format.is_quantised();
}

// What takes a stored integer to its place among the unsigned ones.
inline int64_t unsigned_offset(const graph::Format& format) { return -info(format.type).min; }

// Of the last axis, if the axes from `first` to `end` amount to that.
inline std::optional<int64_t> row_length(const KernelContext& context, int64_t first, int64_t end) {
  const Shape around = graph::around_axes(context.input(0).shape, first, end);
  return around[kInner] == 1 ? std::optional(around[kAlong]) : std::nullopt;
}

// The greatest element of each row.
RowWords find_row_maxima(RowGroup& rows, DataType type);

}  // namespace hexlane::kernels

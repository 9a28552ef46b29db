#pragma once

#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::kernels {

// The Rescale that makes an exact average of a sum of `count` values. For Pool::Kind::kStoredAverage the sum
// must be smaller in size than kLargestRescaledSum.
graph::Rescale averaging(graph::Pool::Kind kind, int64_t count);
inline constexpr int64_t kLargestRescaledSum = int64_t{1} << 29;

// Whether a reduction over the middle one of these three axes runs as a pool whose window is all of that
// axis.
bool reduces_as_pool(graph::Reduce::Kind kind, DataType type, const Shape& around, const Machine& machine);
Kernel make_reducing_pool(const KernelContext& context, graph::Reduce::Kind kind, const Shape& around);

}  // namespace hexlane::kernels

#pragma once

#include "compiler_bridge/kernels/kernel.h"

// Which tiles of a loop get the same code, found without visiting them.
namespace hexlane::schedule {

// With `work` cut into steps along an axis: the runs of whole steps that hang over no operand's edge, in
// order. None goes across one of the `breaks`.
std::vector<Interval> find_regular_tiles(const kernels::TiledKernel& kernel, const kernels::Box& work,
                                         size_t axis, int64_t step, Shape breaks);

// The fewest steps that move an operand's part by a whole multiple of `alignment` bytes.
int64_t find_period(const kernels::Operand& operand, const Shape& strides, size_t axis, int64_t step,
                    int64_t alignment);

}  // namespace hexlane::schedule

#pragma once

#include "compiler_bridge/kernels/lanes/lane_math.h"
#include "isa/number_formats.h"

namespace hexlane::kernels {

// A vector of 16-bit lanes, which each instruction reads in its own way. A number stands for all lanes.
struct Shorts {
  KernelBuilder* builder;
  Vector lanes;

  static Shorts all(KernelBuilder& builder, int64_t bits) {
    return {&builder, builder.invariant(in_each_half(bits))};
  }
  Shorts like(int64_t bits) const { return all(*builder, bits); }
  Shorts like_half(double value) const { return like(float_to_half(static_cast<float>(value))); }

  Shorts with(Op op, Shorts other) const { return {builder, builder->vector(op, {lanes, other.lanes})}; }
  Shorts with(Op op, int64_t bits) const { return with(op, like(bits)); }
  Shorts with_half(Op op, double value) const { return with(op, like_half(value)); }
};

}  // namespace hexlane::kernels

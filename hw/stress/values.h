#pragma once

#include "hw/stress/dice.h"
#include "isa/number_formats.h"

namespace hexlane::stress {

// The low `bits` are an extreme, a power of two or its neighbour, a tie for some shift, or of any magnitude.
int64_t draw_integer(Dice& dice, int bits);

// What the floats of one array have in common, so that they meet: sums cancel, and products underflow.
struct FloatMix {
  int64_t exponent = 0;  // Most are within `spread` of this.
  int64_t spread = 3;
  double specials = 0;  // The share of zeros, subnormals, extremes, infinities and NaNs.
};

FloatMix draw_float_mix(Dice& dice, DataType type);

// The bits of an f16 or an f32.
uint32_t draw_float(Dice& dice, DataType type, const FloatMix& mix);

}  // namespace hexlane::stress

#pragma once

#include "compiler_bridge/kernels/lanes/lane_math.h"

// Signed 64-bit lanes, as two vectors of words.
namespace hexlane::kernels {

struct LongWords {
  Words low;
  Words high;

  static LongWords from(Words x) { return {x, x >> 31}; }
};

LongWords operator+(LongWords a, LongWords b);
LongWords operator-(LongWords a, LongWords b);

// (a * b + 2^30) >> 31, saturated.
Words rounded_high(Words a, Words b);

LongWords whole_product(Words a, Words b);

// For x of 48 bits and a multiplier from 0 to 2^15 - 1.
LongWords short_product(LongWords x, Words multiplier);

// x / 2^shift, rounded half up and saturated to 32 bits. Each lane's shift is from `least` to `most`, and
// those from 1 to 63.
Words shift_to_words(LongWords x, Words shift, int64_t least, int64_t most);

}  // namespace hexlane::kernels

#pragma once

#include "compiler_bridge/kernels/lanes/lane_math.h"
#include "isa/number_formats.h"

// 64-bit lanes, as two vectors of words.
namespace hexlane::kernels {

struct LongWords {
  Words low;
  Words high;

  static LongWords from(Words x) { return {x, x >> 31}; }
  static LongWords all(KernelBuilder& builder, Whole value) {
    return {Words::all(builder, static_cast<int64_t>(value)),
            Words::all(builder, static_cast<int64_t>(value >> 32))};
  }
  LongWords like(Whole value) const { return all(*low.builder, value); }
};

LongWords operator+(LongWords a, LongWords b);
LongWords operator-(LongWords a, LongWords b);
LongWords operator*(LongWords a, LongWords b);

// The first where the condition is not 0, and the second elsewhere.
LongWords choose(Words condition, LongWords where_true, LongWords elsewhere);

// 1 where a is less than b, and 0 elsewhere.
Words less_than(LongWords a, LongWords b, bool is_signed);

// -x where the sign is -1, and x where it is 0.
LongWords with_sign(LongWords x, Words sign);

// By 0 to 63 bits.
LongWords shift_left(LongWords x, Words count);
LongWords shift_left(LongWords x, int64_t count);
LongWords shift_right(LongWords x, Words count, bool is_signed);
LongWords shift_right(LongWords x, int64_t count, bool is_signed);

// (a * b + 2^30) >> 31, saturated.
Words rounded_high(Words a, Words b);

LongWords whole_product(Words a, Words b);

// For x of 48 bits and a multiplier from 0 to 2^15 - 1.
LongWords short_product(LongWords x, Words multiplier);

// x / 2^shift, rounded half up and saturated to 32 bits. Each lane's shift is from `least` to `most`, and
// those from 1 to 63.
Words shift_to_words(LongWords x, Words shift, int64_t least, int64_t most);

}  // namespace hexlane::kernels

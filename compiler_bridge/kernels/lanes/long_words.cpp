#include "compiler_bridge/kernels/lanes/long_words.h"

namespace hexlane::kernels {
namespace {

Words logical_right(Words x, int64_t bits) { return x.shifted(Op::kVlsrW, bits); }

// 1 where a is above b as an unsigned number.
Words unsigned_above(Words a, Words b) {
  const Words one = a.like(1);
  return select(a.builder->predicate(Op::kVcmpGtUw, {a.lanes, b.lanes}), one, 0);
}

// With a shift of up to 32.
Words shift_from_both(LongWords x, Words shift) {
  const Words less_one = shift - 1;
  const Words below = x.low >> less_one;
  const Words up = shift.like(32) - shift;
  const Words kept_of_low = (below >> 1) & ((shift.like(1) << up) - 1);
  const Words sum = ((x.high << up) | kept_of_low).with(Op::kVaddWSat, below & 1);
  const Words sign = x.high >> 31;
  const Words limit = sign ^ INT32_MAX;
  const Words spare = x.high >> less_one;
  return select(is_equal(spare, sign), sum, limit);
}

// With a shift above 32.
Words shift_from_high(LongWords x, Words shift) {
  const Words halves = x.high >> (shift - 33);
  return (halves >> 1) + (halves & 1);
}

}  // namespace

LongWords operator+(LongWords a, LongWords b) {
  const Words low = a.low + b.low;
  return {low, a.high + b.high + unsigned_above(a.low, low)};
}

LongWords operator-(LongWords a, LongWords b) {
  return {a.low - b.low, a.high - b.high - unsigned_above(b.low, a.low)};
}

Words rounded_high(Words a, Words b) {
  const Words product = a.with(Op::kVmpyeW, b);
  a.builder->emit(Op::kVmpyoWAcc, {product.lanes, a.lanes, b.lanes});
  return product;
}

LongWords whole_product(Words a, Words b) {
  const Words low = a * b;
  const Words from_bit_31 = rounded_high(a, b) - ((low >> 30) & 1);
  // Those two share a bit, and differ in it only where the square of -2^31 has saturated.
  return {low, (from_bit_31 >> 1) + ((from_bit_31 ^ logical_right(low, 31)) & 1)};
}

LongWords short_product(LongWords x, Words multiplier) {
  const auto times = [&](Words part) { return part.with(Op::kVmpyieW, multiplier); };
  const Words middle = times(logical_right(x.low, 16)) + (times(x.low & 0xffff) >> 16);
  return {times(x.low), times(x.high) + (middle >> 16)};
}

Words shift_to_words(LongWords x, Words shift, int64_t least, int64_t most) {
  if (most <= 32) return shift_from_both(x, shift);
  const Words from_high = shift_from_high(x, shift);
  if (least > 32) return from_high;
  const Words from_both = shift_from_both(x, shift);
  return select(is_above(shift, 32), from_high, from_both);
}

}  // namespace hexlane::kernels

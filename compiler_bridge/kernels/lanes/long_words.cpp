#include "compiler_bridge/kernels/lanes/long_words.h"

namespace hexlane::kernels {
namespace {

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

LongWords operator*(LongWords a, LongWords b) {
  // The low words are multiplied as signed numbers, so a negative one has borrowed from its high word.
  const Words across = (a.high - (a.low >> 31)) * b.low + (b.high - (b.low >> 31)) * a.low;
  const LongWords lows = whole_product(a.low, b.low);
  return {lows.low, lows.high + across};
}

LongWords choose(Words condition, LongWords where_true, LongWords elsewhere) {
  const Predicate fails = is_equal(condition, 0);
  return {select(fails, elsewhere.low, where_true.low), select(fails, elsewhere.high, where_true.high)};
}

Words less_than(LongWords a, LongWords b, bool is_signed) {
  const Words by_low = unsigned_above(b.low, a.low);
  const Words one = a.low.like(1);
  const Words by_high = is_signed ? select(is_below(a.high, b.high), one, 0) : unsigned_above(b.high, a.high);
  return select(is_equal(a.high, b.high), by_low, by_high);
}

LongWords with_sign(LongWords x, Words sign) {
  return LongWords{x.low ^ sign, x.high ^ sign} - LongWords{sign, sign};
}

LongWords shift_left(LongWords x, Words count) {
  const Words within = count & 31;
  const Words low = x.low << within;
  const Words high = (x.high << within) | (logical_right(x.low, 1) >> (within ^ 31));
  return choose(count & 32, {low.like(0), low}, {low, high});
}

LongWords shift_left(LongWords x, int64_t count) {
  if (count == 0) return x;
  if (count >= 32) return {x.low.like(0), x.low << (count - 32)};
  return {x.low << count, (x.high << count) | logical_right(x.low, 32 - count)};
}

LongWords shift_right(LongWords x, Words count, bool is_signed) {
  const Words within = count & 31;
  const Words low = logical_right(x.low, within) | ((x.high << 1) << (within ^ 31));
  const Words high = is_signed ? x.high >> within : logical_right(x.high, within);
  const Words fill = is_signed ? x.high >> 31 : high.like(0);
  return choose(count & 32, {high, fill}, {low, high});
}

LongWords shift_right(LongWords x, int64_t count, bool is_signed) {
  if (count == 0) return x;
  const Words high = is_signed ? x.high >> (count % 32) : logical_right(x.high, count % 32);
  if (count >= 32) return {high, is_signed ? x.high >> 31 : high.like(0)};
  return {logical_right(x.low, count) | (x.high << (32 - count)), high};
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

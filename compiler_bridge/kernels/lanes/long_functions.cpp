#include "compiler_bridge/kernels/lanes/long_functions.h"

#include <algorithm>

#include "compiler_bridge/kernels/lanes/float_functions.h"

namespace hexlane::kernels {
namespace {

using graph::Binary;
using graph::Unary;

constexpr int64_t kExponentShift = 23;
constexpr int64_t kExponentOfOne = 127;

// An estimate of a quotient is made this much too small, which is more than fp32 may err on the way to it.
// It therefore never passes the true one, and leaves less than 2^-kBitsOfAnEstimate of it.
constexpr double kEstimateMargin = 0x1p-19;
constexpr int64_t kBitsOfAnEstimate = 18;

Words sign_of(const LongOperand& x) { return x.is_signed() ? x.value.high >> 31 : x.value.low.like(0); }
LongWords size_of(const LongOperand& x) {
  return info(x.format.type).min == 0 ? x.value : with_sign(x.value, sign_of(x));
}

// 1 where x is not 0.
Words is_not_zero(LongWords x) {
  const Words zero = x.low.like(0);
  return select(is_equal(x.low | x.high, 0), zero, 1);
}

LongWords from_truth(Words truth) { return {truth, truth.like(0)}; }

// For x from 0 up to 2^64.
LongWords whole_part(Floats x) {
  const Words count = x.bits().like(kExponentOfOne + 63) - (x.bits() >> kExponentShift);
  const LongWords mantissa{count.like(0), (x.bits() << (31 - kExponentShift)) | INT32_MIN};
  const LongWords shifted = shift_right(mantissa, count, false);
  return choose(count & -64, shifted.like(0), shifted);
}

struct Division {
  LongWords quotient;
  LongWords rest;
};

// Of unsigned numbers, of which `a` has no more than `bits`. Each estimate divides what the last left over.
Division divide_sizes(LongWords a, LongWords b, int64_t bits) {
  const Floats inverse = tame_reciprocal(to_floats(b, false), Accuracy::kPrecise) * (1 - kEstimateMargin);
  Division division{a.like(0), a};
  for (int64_t found = 0; found < bits; found += kBitsOfAnEstimate) {
    const LongWords estimate = whole_part(to_floats(division.rest, false) * inverse);
    division.quotient = division.quotient + estimate;
    division.rest = division.rest - estimate * b;
  }
  const Words is_done = less_than(division.rest, b, false);
  return {division.quotient + from_truth(is_done ^ 1), choose(is_done, division.rest, division.rest - b)};
}

LongWords divide(Binary::Kind kind, const LongOperand& a, const LongOperand& b) {
  using enum Binary::Kind;
  const Words dividend_sign = sign_of(a);
  const Words quotient_sign = dividend_sign ^ sign_of(b);
  const Division sizes = divide_sizes(size_of(a), size_of(b), a.format.has_high_word() ? 64 : 32);
  const bool gives_quotient = kind == kDivide || kind == kFloorDivide;
  LongWords result =
      gives_quotient ? with_sign(sizes.quotient, quotient_sign) : with_sign(sizes.rest, dividend_sign);
  if (kind == kFloorDivide || kind == kModulo) {
    const Words was_rounded_up = is_not_zero(sizes.rest) & quotient_sign;
    result = choose(was_rounded_up, result + (gives_quotient ? result.like(-1) : b.value), result);
  }
  return choose(b.value.low | b.value.high, result, result.like(0));
}

LongWords shift_bits(Binary::Kind kind, const LongOperand& a, const LongOperand& b, int bits) {
  using enum Binary::Kind;
  const auto by = [&](auto count) {
    if (kind == kShiftLeft) return shift_left(a.value, count);
    const LongWords shifted = shift_right(a.value, count, a.is_signed());
    if (kind == kShiftRight) return shifted;
    return shifted + from_truth(shift_right(shift_left(a.value, 1), count, false).low & 1);
  };
  if (b.constant && *b.constant >= 0 && *b.constant < bits) return by(static_cast<int64_t>(*b.constant));
  const LongWords shifted = by(b.value.low);
  const Words fill = kind == kShiftRight ? sign_of(a) : shifted.low.like(0);
  return choose((b.value.low & -bits) | b.value.high, {fill, fill}, shifted);
}

LongWords held_between(const LongOperand& x, Whole low, Whole high) {
  const Whole least = info(x.format.type).min;
  const Whole greatest = greatest_whole(x.format.type);
  if (high <= std::max(low, least)) return x.value.like(high);
  if (low >= greatest) return x.value.like(low);
  LongWords held = x.value;
  if (low > least) held = choose(less_than(held, held.like(low), x.is_signed()), held.like(low), held);
  if (high < greatest) held = choose(less_than(held.like(high), held, x.is_signed()), held.like(high), held);
  return held;
}

}  // namespace

LongWords apply(const Unary& op, const LongOperand& x, DataType result) {
  using enum Unary::Kind;
  switch (op.kind) {
    case kConvert: return held_between(x, info(result).min, greatest_whole(result));
    case kClamp: return held_between(x, saturated(op.alpha, result), saturated(op.beta, result));
    case kRelu: return held_between(x, 0, UINT64_MAX);
    case kSign: return held_between(x, -1, 1);
    case kSquare: return x.value * x.value;
    case kAbs: return size_of(x);
    case kNegate: return x.value.like(0) - x.value;
    case kNot:
      if (result == DataType::kBool) return from_truth(is_not_zero(x.value) ^ 1);
      return {x.value.low ^ -1, x.value.high ^ -1};
    default: return x.value;
  }
}

LongWords apply(const Binary& op, const LongOperand& a, const LongOperand& b, DataType result) {
  using enum Binary::Kind;
  const LongWords x = a.value;
  const LongWords y = b.value;
  const bool is_signed = a.is_signed() && b.is_signed();
  const auto differences = [&] { return LongWords{x.low ^ y.low, x.high ^ y.high}; };
  switch (op.kind) {
    case kAdd: return x + y;
    case kSubtract: return x - y;
    case kMultiply: return x * y;
    case kMinimum: return choose(less_than(x, y, is_signed), x, y);
    case kMaximum: return choose(less_than(x, y, is_signed), y, x);
    case kPrelu: return choose(sign_of(a), x * y, x);
    case kSquaredDifference: return apply(Unary{Unary::Kind::kSquare}, {x - y}, result);
    case kAnd: return {x.low & y.low, x.high & y.high};
    case kOr: return {x.low | y.low, x.high | y.high};
    case kXor: return differences();
    case kShiftLeft:
    case kShiftRight:
    case kShiftRightRounded: return shift_bits(op.kind, a, b, info(result).bits);
    case kEqual: return from_truth(is_not_zero(differences()) ^ 1);
    case kNotEqual: return from_truth(is_not_zero(differences()));
    case kLess: return from_truth(less_than(x, y, is_signed));
    case kLessOrEqual: return from_truth(less_than(y, x, is_signed) ^ 1);
    case kGreater: return from_truth(less_than(y, x, is_signed));
    case kGreaterOrEqual: return from_truth(less_than(x, y, is_signed) ^ 1);
    default: return divide(op.kind, a, b);
  }
}

Floats to_floats(LongWords x, bool is_signed) {
  if (is_signed) {
    const Words sign = x.high >> 31;
    return Floats::from_bits(to_floats(with_sign(x, sign), false).bits() | (sign << 31));
  }
  const Words zeros{x.high.builder, x.high.builder->vector(Op::kVclzW, {x.high.lanes})};
  const LongWords raised = shift_left(x, zeros);
  // Whether anything is left below the top word decides a tie, so that becomes its last bit.
  const Words top = select(is_equal(raised.low, 0), raised.high, raised.high | 1);
  return from_unsigned(top) * Floats::from_bits((zeros.like(kExponentOfOne + 32) - zeros) << kExponentShift);
}

LongWords truncate_to_long(Floats x, bool is_signed) {
  const Words sign = x.bits() >> 31;
  const Words one = sign.like(1);
  const LongWords size = whole_part(abs(x));
  const Words fits = select(is_below(abs(x), is_signed ? 0x1p63 : 0x1p64), one, 0);
  const Words is_number = select(is_equal(x, x), one, 0);
  if (!is_signed)
    return choose(is_number & (sign ^ -1), choose(fits, size, size.like(UINT64_MAX)), size.like(0));
  const LongWords limit{sign ^ -1, sign ^ INT32_MAX};
  return choose(is_number, choose(fits, with_sign(size, sign), limit), size.like(0));
}

}  // namespace hexlane::kernels

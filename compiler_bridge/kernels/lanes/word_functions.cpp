#include "compiler_bridge/kernels/lanes/word_functions.h"

#include <algorithm>
#include <cmath>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/lanes/long_words.h"

namespace hexlane::kernels {
namespace {

using Kind = graph::Binary::Kind;
using Rounding = graph::Rescale::Rounding;

// Two estimates in fp32, the second of what the first left over, come to the nearest quotient.
Words divide(Kind kind, Words a, Words b) {
  const Floats inverse = tame_reciprocal(Floats::from(b), Accuracy::kPrecise);
  Words quotient = (Floats::from(a) * inverse).rounded();
  quotient = quotient + (Floats::from(a - quotient * b) * inverse).rounded();
  const Words rest = a - quotient * b;
  // Rounding down leaves a remainder with the divisor's sign, and rounding towards zero one with the
  // dividend's.
  const bool rounds_down = kind == Kind::kFloorDivide || kind == Kind::kModulo;
  const Words is_off = select(is_equal(rest, 0), rest, (rest ^ (rounds_down ? b : a)) >> 31);
  const Words step = (((rest ^ b) >> 31) | 1) & is_off;
  const Words result =
      kind == Kind::kDivide || kind == Kind::kFloorDivide ? quotient + step : rest - step * b;
  return select(is_equal(b, 0), b, result);
}

Words shift(Kind kind, Words a, Words b, const DataTypeInfo& result) {
  const Words count = b & 31;
  const bool is_logical = kind == Kind::kShiftRight && result.min == 0 && result.bits == 32;
  const bool keeps_sign = kind == Kind::kShiftRight && result.min < 0;
  const Words shifted =
      is_logical ? logical_right(a, count) : (kind == Kind::kShiftLeft ? a << count : a >> count);
  const Words all_out = keeps_sign ? a >> 31 : a.like(0);
  return select(is_equal(b & -std::min(result.bits, 32), 0), shifted, all_out);
}

// The bit below those that are kept rounds them. Doubling first makes that a zero where nothing is shifted.
Words shift_rounded(Words a, Words b, const DataTypeInfo& result) {
  const Words count = b & 31;
  const Words rounded = (a >> count) + (((a << 1) >> count) & 1);
  return select(is_equal(b & -std::min(result.bits, 32), 0), rounded, 0);
}

Words scaled_product(Words a, Words b, int64_t shift) {
  return shift == 31 ? rounded_high(a, b) : shift_to_words(whole_product(a, b), a.like(shift), shift, shift);
}

class Rescaler {
 public:
  Rescaler(Words x, const graph::Rescale& op, const std::optional<ChannelScales>& channels)
      : x_(x),
        op_(op),
        channels_(channels),
        multiplier_(channels ? channels->multipliers : x.like(op.multipliers[0])) {}

  // With a shift above 31.
  Words shrink() const {
    Words high = rounded_high(x_, multiplier_);
    if (op_.rounding == Rounding::kSingle) {
      high = high - bit_30(x_ * multiplier_);
    } else {
      high = high + ((op_.rounding == Rounding::kTflite ? high : x_) >> 31);
    }
    return ((high >> shift_less(32)) + 1) >> 1;
  }

  // The rounding can stay at bit 31 if x has room to be shifted up.
  Words grow(bool has_room) const {
    const Words up = channels_ ? x_.like(31) - channels_->shifts : x_.like(31 - op_.shifts[0]);
    if (has_room) return rounded_high(x_ << up, multiplier_);
    const Words low = (x_ * multiplier_) & INT32_MAX;
    const Words high = rounded_high(x_, multiplier_) - bit_30(low);
    const Words fraction = (low >> shift_less(0)) + ((low >> shift_less(1)) & 1);
    const Words limit = (x_.like(1) << shift_less(0)) - 1;
    const Words sum = (high << up).with(Op::kVaddWSat, fraction);
    const Words unless_above = select(is_below(high, limit ^ -1), x_.like(INT32_MIN), sum);
    return select(is_above(high, limit), x_.like(INT32_MAX), unless_above);
  }

  Words shift_less(int64_t amount) const {
    return channels_ ? channels_->shifts - amount : x_.like(op_.shifts[0] - amount);
  }

 private:
  static Words bit_30(Words x) { return (x >> 30) & 1; }

  Words x_;
  const graph::Rescale& op_;
  const std::optional<ChannelScales>& channels_;
  Words multiplier_;
};

}  // namespace

Words apply(const graph::Unary& op, Words x) {
  using enum graph::Unary::Kind;
  const auto bound = [](double value) {
    return static_cast<int64_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX));
  };
  switch (op.kind) {
    case kRelu: return max(x, 0);
    case kClamp: return clamp(x, bound(op.alpha), bound(op.beta));
    case kSquare: return x * x;
    case kAbs: return abs(x);
    case kNegate: return -x;
    case kSign: return clamp(x, -1, 1);
    case kNot: return x ^ -1;
    case kLeadingZeros: return {x.builder, x.builder->vector(Op::kVclzW, {x.lanes})};
    default: return x;
  }
}

Words apply(const graph::Binary& op, Words a, Words b, const DataTypeInfo& result) {
  using enum Kind;
  switch (op.kind) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kMinimum: return min(a, b);
    case kMaximum: return max(a, b);
    case kPrelu: return select(is_below(a, 0), a * b, a);
    case kSquaredDifference: return apply(graph::Unary{graph::Unary::Kind::kSquare}, a - b);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kShiftLeft:
    case kShiftRight: return shift(op.kind, a, b, result);
    case kShiftRightRounded: return shift_rounded(a, b, result);
    case kScaledMultiply: return scaled_product(a, b, op.shift);
    default: return divide(op.kind, a, b);
  }
}

Words interpolate_table(Words x, Address entries) {
  KernelBuilder& builder = *x.builder;
  const Words offsets = ((x >> 6) & -2) + (graph::Table::kEntries - 1);
  // One word holds an entry and the next.
  const Words both{
      &builder, builder.vector(Op::kVgatherW, {builder.scalar(Op::kMov, {entries.base}, entries.offset),
                                               builder.constant(2 * graph::Table::kEntries), offsets.lanes})};
  const Words steps = x & 127;
  const Words weights = (steps << 16) | (steps.like(128) - steps);
  const Pair products = builder.pair(Op::kVmpyH, {both.lanes, weights.lanes});
  return Words{&builder, products.low()} + Words{&builder, products.high()};
}

Words divide_by_constant(Words x, int64_t divisor) {
  if (std::has_single_bit(static_cast<uint64_t>(divisor))) return x >> ceil_log2(divisor);
  // A Q31 product is off by at most one, which the remainder shows.
  const Words multiplier = x.like(std::llround(0x1p31 / static_cast<double>(divisor)));
  const Words nearest = rounded_high(x, multiplier);
  const Words rest = x - nearest * divisor;
  return nearest + (rest >> 31) - ((x.like(divisor - 1) - rest) >> 31);
}

Words wrap_to(Words x, DataType type) {
  if (type == DataType::kBool) return select(is_equal(x, 0), x, 1);
  const int64_t spare = 32 - info(type).bits;
  if (spare <= 0) return x;
  return info(type).min < 0 ? (x << spare) >> spare : x & info(type).max;
}

Words saturate_to(Words x, DataType type) {
  return info(type).bits >= 32 ? x : clamp(x, info(type).min, info(type).max);
}

Words rescale(Words x, double reach, const graph::Rescale& op, const std::optional<ChannelScales>& channels) {
  const auto [least, most] = std::ranges::minmax(op.shifts);
  const bool has_room = std::ldexp(reach, 31 - least) < 0x1p31;
  if (!channels && std::has_single_bit(static_cast<uint32_t>(op.multipliers[0]))) {
    const int up = std::countr_zero(static_cast<uint32_t>(op.multipliers[0])) - least;
    if (up >= 0 && std::ldexp(reach, up) <= 0x1p31 - (up > 0 ? 1 : 0)) return x * (int64_t{1} << up);
  }
  const Rescaler rescaler(x, op, channels);
  if (least > 31) return rescaler.shrink();
  const Words grown = rescaler.grow(has_room);
  if (most <= 31) return grown;
  const Words shrunk = rescaler.shrink();
  return select(is_above(rescaler.shift_less(31), 0), shrunk, grown);
}

}  // namespace hexlane::kernels

#include "compiler_bridge/import/tflite/integer_math.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

using graph::Rescale;

constexpr int kMantissaBits = 31;
constexpr int32_t kMaxMantissa = std::numeric_limits<int32_t>::max();

bool is_unlimited(const Limits& limits) { return std::isinf(limits.lowest) && std::isinf(limits.highest); }

Rescale rescale_of(Multiplier multiplier) {
  // Without its trailing zeros, a factor such as 1 or 2^19 needs no wide product.
  int shift = kMantissaBits - multiplier.exponent;
  const auto mantissa = static_cast<uint32_t>(multiplier.mantissa);
  const int spare = shift > kMantissaBits ? 0 : std::min(shift, std::countr_zero(mantissa));
  shift -= spare;
  return {{multiplier.mantissa >> spare}, {shift}, Rescale::Rounding::kTflite};
}

// Whether a single rounding by this mantissa steps up at the same sums, of either sign, as
// round(sum * factor), for every result of up to 8 bits.
bool rounds_like(double factor, int64_t mantissa, int shift) {
  constexpr int kSteps = 256;
  for (int step = 1; step <= kSteps && step / factor < kMaxMantissa; ++step) {
    const auto near = static_cast<int64_t>((step - 0.5) / factor);
    for (const int64_t sum : {near, near + 1, -near, -near - 1}) {
      const int64_t rounded = (sum * mantissa + (int64_t{1} << shift >> 1)) >> shift;
      if (rounded != std::llround(static_cast<double>(sum) * factor)) return false;
    }
  }
  return true;
}

// The nearest mantissa may lie on the wrong side of a tie, or on it; one of its neighbours then does not.
int32_t mantissa_like_doubles(double factor, int32_t nearest, int shift) {
  for (const int64_t mantissa : {int64_t{nearest}, nearest + int64_t{1}, nearest - int64_t{1}}) {
    if (mantissa >= 0 && mantissa <= kMaxMantissa && rounds_like(factor, mantissa, shift)) return mantissa;
  }
  return nearest;
}

}  // namespace

Multiplier Multiplier::of(double real) {
  constexpr double kLimit = 0x1p30;
  if (std::isnan(real) || real < 0 || real >= kLimit)
    refuse("its scales give a factor of {}, which is out of range", real);
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(real, &exponent), kMantissaBits));
  if (mantissa > kMaxMantissa) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -kMantissaBits) return {0, 0};
  return {static_cast<int32_t>(mantissa), exponent};
}

Multiplier Multiplier::right_shift(int bits) {
  return bits == 0 ? Multiplier{} : Multiplier{kMaxMantissa, -bits};
}

Rescale rescale_by(const std::vector<double>& factors, Scaling scaling) {
  constexpr int kDroppedBits = 16;
  Rescale rescale;
  if (scaling == Scaling::kTwoRoundings) rescale.rounding = Rescale::Rounding::kTflite;
  for (const double factor : factors) {
    auto [mantissa, exponent] = Multiplier::of(factor);
    const int shift = kMantissaBits - exponent;
    if (scaling == Scaling::kDoublePrecision) mantissa = mantissa_like_doubles(factor, mantissa, shift);
    if (scaling == Scaling::kShortMantissa) {
      const int32_t top = ((mantissa >> (kDroppedBits - 1)) + 1) / 2;
      mantissa = std::min(top, kMaxMantissa >> kDroppedBits) << kDroppedBits;
    }
    rescale.multipliers.push_back(mantissa);
    rescale.shifts.push_back(shift);
  }
  return rescale;
}

TensorId IntegerMath::scaled(TensorId x, Multiplier multiplier, int left_shift) const {
  // With no second rounding, the left shift can join the first.
  if (multiplier.exponent >= 0 && multiplier.exponent + left_shift <= kMantissaBits) {
    multiplier.exponent += left_shift;
  } else if (left_shift > 0) {
    x = builder_.apply(Rescale{{1 << left_shift}, {0}}, {x}, kInt32);
  }
  return builder_.apply(rescale_of(multiplier), {x}, kInt32);
}

TensorId IntegerMath::store(TensorId x, Multiplier multiplier, const Format& format,
                            const Limits& limits) const {
  if (format.type == DataType::kBool) refuse("its result cannot be a bool");
  if (is_unlimited(limits)) return builder_.apply(rescale_of(multiplier), {x}, format);
  const auto centred = [&](double limit) {
    const DataTypeInfo& type = info(format.type);
    return std::clamp<double>(limit, type.min, type.max) - static_cast<double>(format.zero_point());
  };
  const Unary clamp{Unary::Kind::kClamp, centred(limits.lowest), centred(limits.highest)};
  return store(builder_.apply(clamp, {scaled(x, multiplier)}), {}, format);
}

TensorId clamped(GraphBuilder& builder, TensorId x, const Limits& limits) {
  if (is_unlimited(limits)) return x;
  const Format format = builder.format(x);
  if (is_scaled(format)) return IntegerMath(builder).store(x, {}, format, limits);
  if (limits.lowest == 0 && std::isinf(limits.highest)) return builder.apply(Unary{Unary::Kind::kRelu}, {x});
  return builder.apply(Unary{Unary::Kind::kClamp, limits.lowest, limits.highest}, {x});
}

TensorId tabulated(GraphBuilder& builder, TensorId x, const Format& result,
                   const std::function<double(int32_t)>& function) {
  const DataTypeInfo& from = info(builder.format(x).type);
  const DataTypeInfo& to = info(result.type);
  if (from.bits != 8 || to.bits != 8) refuse("it cannot take {} to {}", from.name, to.name);
  graph::Lookup lookup;
  for (int32_t stored = from.min; stored <= from.max; ++stored) {
    const auto value = static_cast<int32_t>(std::clamp<double>(function(stored), to.min, to.max));
    lookup.table.at(static_cast<uint8_t>(stored)) = static_cast<uint8_t>(value);
  }
  return builder.apply(lookup, {x}, result);
}

}  // namespace hexlane::tflite

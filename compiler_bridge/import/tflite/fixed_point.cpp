#include "compiler_bridge/import/tflite/fixed_point.h"

#include <algorithm>
#include <cmath>

#include "compiler_bridge/import/tflite/integer_math.h"
#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

constexpr int kFractionBits = 15;
constexpr int32_t kOne = (1 << kFractionBits) - 1;  // As near as it can be held.
constexpr int32_t kQuarter = 1 << (kFractionBits - 2);

int32_t saturated(int64_t value) { return std::clamp<int64_t>(value, -kOne - 1, kOne); }
int32_t fixed(double real) { return std::lround(std::ldexp(real, kFractionBits)); }
int32_t times(int32_t a, int32_t b) {
  return saturated((a * b + (1 << (kFractionBits - 1))) >> kFractionBits);
}

// Saturates upwards; rounds downwards, with ties away from zero.
int32_t shifted(int32_t value, int bits) { return saturated(std::llround(std::ldexp(value, bits))); }

// For x in [-1/4, 0): four terms of the series about -1/8.
int32_t exp_of_fraction(int32_t x) {
  const int32_t offset = x + kQuarter / 2;
  const int32_t square = times(offset, offset);
  const int32_t higher = times(shifted(times(square, square), -2) + times(square, offset), fixed(1. / 3));
  const int32_t centre = fixed(std::exp(-1. / 8));
  return saturated(centre + times(centre, offset + shifted(higher + square, -1)));
}

// For x < 0. Each bit of its whole quarters is one further factor.
int32_t exp_of_negative(int32_t x, int integer_bits) {
  constexpr int kLastPower = 4;  // Beyond it, the result is 0.
  const int32_t quarter = kQuarter >> integer_bits;
  const int32_t fraction = (x & (quarter - 1)) - quarter;
  const int32_t quarters = (fraction - x) / quarter;
  if (quarters >> (kLastPower + 3) != 0) return 0;
  int32_t result = exp_of_fraction(shifted(fraction, integer_bits));
  for_each_bit(quarters, [&](int bit) { result = times(result, fixed(std::exp(-std::ldexp(0.25, bit)))); });
  return result;
}

// 2 / (1 + x) for x in [0, 1], with two integer bits, by three Newton steps.
int32_t two_over_one_plus(int32_t x) {
  const int32_t half_sum = (x + kOne + 1) / 2;
  int32_t estimate = fixed(48. / 17 / 4) + times(half_sum, fixed(-32. / 17 / 4));
  for (int step = 0; step < 3; ++step)
    estimate += shifted(times(estimate, kQuarter - times(half_sum, estimate)), 2);
  return estimate;
}

Multiplier short_multiplier(float real) {
  const Multiplier full = Multiplier::of(real);
  return {saturated((int64_t{full.mantissa} + (1 << kFractionBits)) >> (kFractionBits + 1)), full.exponent};
}

}  // namespace

int32_t fixed_sigmoid(int32_t x, int integer_bits) {
  if (x == 0) return fixed(0.5);
  const int32_t positive = shifted(two_over_one_plus(exp_of_negative(-std::abs(x), integer_bits)), 1);
  return x > 0 ? positive : kOne - positive;
}

int32_t fixed_tanh(int32_t x, int integer_bits) {
  if (x == 0) return 0;
  const int32_t positive =
      shifted(two_over_one_plus(exp_of_negative(-std::abs(x), integer_bits + 1)) - kQuarter, 2);
  return x > 0 ? positive : -positive;
}

int32_t fixed_hard_swish(int32_t stored, const graph::Format& input, const graph::Format& output) {
  constexpr int kExtraBits = 7;
  const float fine_scale = float_scale(input) / (1 << kExtraBits);
  const Multiplier to_output = short_multiplier(fine_scale / float_scale(output));
  const Multiplier to_gate = short_multiplier(fine_scale / (3.F / (kOne + 1)));
  if (to_output.exponent > 0) refuse("its result's scale is below 1/128 of its input's");
  const int32_t fine = (stored - input.zero_point()) * (1 << kExtraBits);

  // x / 3 within [-1, 1], whose last doubling comes after the product; then moved to [0, 1].
  const int early_shift = std::max(to_gate.exponent - 1, 0);
  const int32_t third =
      shifted(times(shifted(fine, early_shift), to_gate.mantissa), to_gate.exponent - early_shift);
  const int32_t gate = (third + kOne + 1) / 2;
  const int32_t product = gate * times(fine, to_output.mantissa) / (kOne + 1);
  return shifted(product, to_output.exponent) + output.zero_point();
}

}  // namespace hexlane::tflite

#include "compiler_bridge/kernels/lanes/float_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace hexlane::kernels {
namespace {

using graph::kInfinity;
using std::numbers::pi;

constexpr int64_t kReciprocalGuess = 0x7ef311c7;
constexpr int64_t kReciprocalRootGuess = 0x5f3759df;
constexpr int64_t kRootOfAHalf = 0x3f3504f3;
constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

// Minimax fits, from the constant term up.
// (exp(r) - 1) / r, for |r| up to 0.35.
constexpr std::array kQuickExpFit{0.999984512, 0.500013023, 0.167687002, 0.0416665608};
constexpr std::array kExpFit{1.0, 0.49999998, 0.166664998, 0.0416671551, 0.00836977838, 0.00138888682};
// erfc(z) exp(z^2) / t in t = 1 / (1 + z / 2), for z up to 10.
constexpr std::array kQuickErfcFit{0.281264364, 0.29378177,    0.187460575,
                                   0.306384548, -0.0116457213, -0.0572711574};
constexpr std::array kErfcFit{0.282064499, 0.282857036,  0.238644835, 0.225541852,  -0.0983176311,
                              0.421274267, -0.670022471, 0.428928407, -0.123254692, 0.0122838771};
// f(x) / x in x^2: erf up to 1/2, atanh up to 1/3, sin up to pi/2, atan up to 1.
constexpr std::array kErfFit{1.12837902, -0.37610734, 0.112456291, -0.0243893095};
constexpr std::array kAtanhFit{1.0, 0.333331573, 0.200124551, 0.139803024, 0.14089163};
constexpr std::array kSinFit{1.0, -0.166666561, 0.00833301253, -0.000198065099, 2.59987669e-06};
constexpr std::array kAtanFit{1.0,           -0.333330733, 0.199926191,   -0.14203642,  0.106409244,
                              -0.0750427399, 0.0426912757, -0.0160684787, 0.00284985199};

// A precise result takes one more, written as a correction so that its own rounding hardly counts.
constexpr int kNewtonSteps = 2;

Floats polynomial(Floats x, std::span<const double> coefficients) {
  Floats sum = x.like(coefficients.back());
  for (size_t at = coefficients.size() - 1; at-- > 0;) sum = multiply_add(sum, x, x.like(coefficients[at]));
  return sum;
}

Floats odd_polynomial(Floats x, std::span<const double> coefficients) {
  return polynomial(x * x, coefficients) * x;
}
Floats times_sign_of(Floats value, Floats x) {
  return Floats::from_bits(value.bits() ^ (x.bits() & INT32_MIN));
}
Floats minus_size(Floats x) { return Floats::from_bits(x.bits() | INT32_MIN); }
Floats power_of_two(Words exponent) { return Floats::from_bits((exponent + kExponentBias) << kFractionBits); }

// x - count * unit. The unit is taken in pieces so short that the first products are exact.
Floats less_multiple(Floats x, Floats count, double unit, int pieces) {
  for (int bits = 8; pieces-- > 0; bits += 11) {
    const double piece = pieces == 0 ? unit : std::ldexp(std::round(std::ldexp(unit, bits)), -bits);
    x = multiply_add(count, x.like(-piece), x);
    unit -= piece;
  }
  return x;
}

// exp(x) is 2^exponent * (1 + rest).
struct Exponential {
  Words exponent;
  Floats rest;

  Exponential(Floats x, Accuracy accuracy) : exponent((x * std::numbers::log2e).rounded()), rest(x) {
    const bool is_quick = accuracy == Accuracy::kQuick;
    const Floats reduced = less_multiple(x, Floats::from(exponent), std::numbers::ln2, is_quick ? 1 : 2);
    rest = polynomial(reduced, is_quick ? std::span<const double>(kQuickExpFit) : kExpFit) * reduced;
  }
};

// In two halves, which reach the subnormals and infinity.
Floats exp(Floats x, Accuracy accuracy) {
  const Exponential parts(clamp(x, -104, 89), accuracy);
  const Words half = parts.exponent >> 1;
  const Floats partly = (parts.rest + 1) * power_of_two(half);
  return partly * power_of_two(parts.exponent - half);
}

// At this the exponent's bits are all zero.
constexpr double kDecayed = -88;

Floats decay_less_one(Floats x, Accuracy accuracy) {
  const Exponential parts(max(x, kDecayed), accuracy);
  const Floats scale = power_of_two(parts.exponent);
  return multiply_add(parts.rest, scale, scale - 1);
}

// 2^64 for a size that is too small for the tame functions, and its inverse for one that is too large.
Floats taming_factor(Floats size, double power = 1) {
  const Floats if_not_small = select(is_above(size, 0x1p100), size.like(std::pow(0x1p-64, power)), 1);
  return select(is_below(size, 0x1p-100), size.like(std::pow(0x1p64, power)), if_not_small);
}

Floats with_poles(Floats value, Floats size) {
  const Floats finite = select(is_equal(size, kInfinity), size.like(0), value);
  return select(is_equal(size, 0), size.like(kInfinity), finite);
}

// total - a * b. Halves of 12 bits have exact products, so little is lost where these nearly cancel.
Floats less_product(Floats total, Floats a, Floats b) {
  const auto upper_half = [](Floats x) { return Floats::from_bits(x.bits() & -0x1000); };
  const Floats a_upper = upper_half(a);
  const Floats b_upper = upper_half(b);
  const Floats most = total - a_upper * b_upper;
  return most - a_upper * (b - b_upper) - (a - a_upper) * b;
}

// The last correction makes a quotient that fp32 can hold come out exactly, and nearly every other rounded
// right.
Floats divide(Floats a, Floats b, Accuracy accuracy) {
  const Floats size = abs(b);
  const Floats factor = taming_factor(size);
  const Floats divisor = size * factor;
  const Floats inverse = with_poles(tame_reciprocal(divisor, accuracy), size);
  const Floats dividend = times_sign_of(a, b) * select(is_equal(size, kInfinity), a.like(1), factor);
  const Floats quotient = dividend * inverse;
  if (accuracy == Accuracy::kQuick) return quotient;
  const Floats correction = less_product(dividend, quotient, divisor) * inverse;
  return select(is_below(abs(correction), kInfinity), quotient + correction, quotient);
}

Floats reciprocal_root(Floats x, Accuracy accuracy) {
  const Floats size = abs(x);
  const Floats tamed = tame_reciprocal_root(size * taming_factor(size), accuracy);
  const Floats root = times_sign_of(with_poles(tamed * taming_factor(size, 0.5), size), x);
  return select(is_below(x, 0), x.like(NAN), root);
}

Floats root(Floats x, Accuracy accuracy) {
  const Floats inverse = reciprocal_root(x, accuracy);
  Floats result = x * inverse;
  if (accuracy == Accuracy::kPrecise) result = result + (x * 0.5 - result * 0.5 * result) * inverse;
  result = select(is_equal(x, 0), x, result);
  return select(is_equal(x, kInfinity), x, result);
}

Floats sigmoid(Floats x, Accuracy accuracy) {
  const Floats small = decay(minus_size(x), accuracy);
  const Floats upper = tame_reciprocal(small + 1, accuracy);
  const Floats lower = small * upper;
  return select(is_below(x, 0), lower, upper);
}

Floats tanh(Floats x, Accuracy accuracy) {
  const Floats drop = decay_less_one(minus_size(x + x), accuracy);
  return times_sign_of(abs(drop * tame_reciprocal(drop + 2, accuracy)), x);
}

// log((1 + t) / (1 - t)) of t = top / bottom.
Floats log_ratio(Floats top, Floats bottom, Accuracy accuracy) {
  const Floats half = odd_polynomial(top * tame_reciprocal(bottom, accuracy), kAtanhFit);
  return half + half;
}

Floats softplus(Floats x, Accuracy accuracy) {
  const Floats small = decay(minus_size(x), accuracy);
  return log_ratio(small, small + 2, accuracy) + max(x, 0);
}

Floats erfc_of_size(Floats x, Accuracy accuracy) {
  const Floats size = min(abs(x), 10);
  const Floats t = tame_reciprocal(multiply_add(size, x.like(0.5), x.like(1)), accuracy);
  const Floats scaled =
      polynomial(t, accuracy == Accuracy::kQuick ? std::span<const double>(kQuickErfcFit) : kErfcFit) * t;
  return scaled * decay(minus_size(size * size), accuracy);
}

Floats erf(Floats x, Accuracy accuracy) {
  const Floats far = times_sign_of(x.like(1) - erfc_of_size(x, accuracy), x);
  const Floats near = odd_polynomial(x, kErfFit);
  return select(is_below(abs(x), 0.5), near, far);
}

Floats gelu(Floats x, Accuracy accuracy) {
  const Floats tail = erfc_of_size(x * (1 / std::numbers::sqrt2), accuracy) * 0.5;
  return multiply_add(minus_size(x), tail, max(x, 0));
}

Floats round(Floats x) {
  const Floats nearest = times_sign_of(Floats::from(abs(x).rounded()), x);
  return select(is_below(abs(x), 0x1p23), nearest, x);
}

Floats floor(Floats x) {
  const Floats nearest = round(x);
  return nearest - select(is_above(nearest, x), x.like(1), 0);
}

// sin(x + half_turns * pi)
Floats sine(Floats x, double half_turns) {
  const Words count = multiply_add(x, x.like(1 / pi), x.like(half_turns)).rounded();
  const Floats reduced = clamp(less_multiple(x, Floats::from(count) - half_turns, pi, 3), -1.58, 1.58);
  Floats result = Floats::from_bits(odd_polynomial(reduced, kSinFit).bits() ^ (count << 31));
  if (half_turns != 0) result = select(is_equal(x, 0), x.like(std::sin(half_turns * pi)), result);
  return select(is_below(abs(x), kInfinity), result, NAN);
}

Floats atan(Floats x, Accuracy accuracy) {
  const Floats size = abs(x);
  const Floats angle =
      odd_polynomial(min(size, tame_reciprocal(clamp(size, 0.5, 0x1p100), accuracy)), kAtanFit);
  const Floats complement = x.like(pi / 2) - angle;
  return times_sign_of(select(is_above(size, 1), complement, angle), x);
}

// Rounding may take the logarithm of a finite power a little past that of the greatest float, but not this
// far.
constexpr double kSurelyOverflows = 88.72287;

Floats power(Floats a, Floats b, Accuracy accuracy) {
  const Floats logarithm = log(abs(a), Accuracy::kPrecise) * b;
  Floats size = exp(logarithm, accuracy);
  if (accuracy == Accuracy::kPrecise)
    size = select(is_below(logarithm, kSurelyOverflows), min(size, std::numeric_limits<float>::max()), size);
  const Floats odd_or_even = clamp(b, -0x1p24, 0x1p24);
  const Floats if_whole = Floats::from_bits(size.bits() | (a.bits() & (odd_or_even.rounded() << 31)));
  const Floats if_not = select(is_below(a, 0), a.like(NAN), size);
  const Floats result = select(is_equal(round(b), b), if_whole, if_not);
  const Floats of_any_base = select(is_equal(b, 0), a.like(1), result);
  return select(is_equal(a, 1), a, of_any_base);
}

// The nearest quotient is one too high if it leaves a remainder of the wrong sign. The clamp is for one that
// has overflowed.
Floats whole_quotient(graph::Binary::Kind kind, Floats a, Floats b) {
  using enum graph::Binary::Kind;
  const Floats dividend = kind == kRemainder ? abs(a) : times_sign_of(a, b);
  const Floats divisor = abs(b);
  const Floats nearest = round(divide(dividend, divisor, Accuracy::kPrecise));
  const Floats rest =
      clamp(dividend - select(is_equal(nearest, 0), nearest, nearest * divisor), -divisor, divisor);
  if (kind == kFloorDivide) return nearest - select(is_below(rest, 0), a.like(1), 0);
  return times_sign_of(rest + select(is_below(rest, 0), divisor, 0), kind == kRemainder ? a : b);
}

}  // namespace

Floats tame_reciprocal(Floats x, Accuracy accuracy) {
  Floats guess = Floats::from_bits(x.bits().like(kReciprocalGuess) - x.bits());
  for (int step = 0; step < kNewtonSteps; ++step) guess = guess * (x.like(2) - x * guess);
  return accuracy == Accuracy::kQuick ? guess : multiply_add(guess, x.like(1) - x * guess, guess);
}

Floats tame_reciprocal_root(Floats x, Accuracy accuracy) {
  Floats guess = Floats::from_bits(x.bits().like(kReciprocalRootGuess) - x.bits().shifted(Op::kVlsrW, 1));
  const Floats minus_half_x = x * -0.5;
  for (int step = 0; step < kNewtonSteps; ++step)
    guess = guess * multiply_add(minus_half_x * guess, guess, x.like(1.5));
  if (accuracy == Accuracy::kQuick) return guess;
  return multiply_add(guess, multiply_add(minus_half_x * guess, guess, x.like(0.5)), guess);
}

Floats decay(Floats x, Accuracy accuracy) {
  const Exponential parts(max(x, kDecayed), accuracy);
  const Floats scale = power_of_two(parts.exponent);
  return multiply_add(parts.rest, scale, scale);
}

Floats log(Floats x, Accuracy accuracy) {
  const Words raised = select(is_below(x, 0x1p-100), x.bits().like(64), 0);
  const Words bits = (x * power_of_two(raised)).bits();
  const Words exponent = (bits - kRootOfAHalf) >> kFractionBits;
  const Floats near_one = Floats::from_bits(bits - (exponent << kFractionBits));
  const Floats finite = multiply_add(Floats::from(exponent - raised), x.like(std::numbers::ln2),
                                     log_ratio(near_one - 1, near_one + 1, accuracy));
  const Floats unless_positive = select(is_equal(x, 0), x.like(-kInfinity), NAN);
  const Floats if_positive = select(is_below(x, kInfinity), finite, x);
  return select(is_above(x, 0), if_positive, unless_positive);
}

Words truncate(Floats x) {
  const Words nearest = x.rounded();
  const Words towards_zero = nearest - ((nearest >> 31) | 1);
  return select(is_above(abs(Floats::from(nearest)), abs(x)), towards_zero, nearest);
}

Floats apply(const graph::Unary& op, Floats x, Accuracy accuracy) {
  using enum graph::Unary::Kind;
  const auto below_zero = [&](Floats value) { return select(is_below(x, 0), value, x); };
  const auto ramp = [&](double slope, double middle) {
    return clamp(multiply_add(x, x.like(slope), x.like(middle)), 0, 1);
  };
  const double tanh_gain = std::sqrt(8 / pi);
  switch (op.kind) {
    case kRelu: return max(x, 0);
    case kGelu: return gelu(x, accuracy);
    case kSigmoid: return sigmoid(x, accuracy);
    case kTanh: return tanh(x, accuracy);
    case kSoftplus: return softplus(x, accuracy);
    case kClamp: return clamp(x, op.alpha, op.beta);
    case kLeakyRelu: return below_zero(x * op.alpha);
    case kElu: return below_zero(decay_less_one(minus_size(x), accuracy) * op.alpha);
    case kHardSigmoid: return ramp(op.alpha, op.beta);
    case kHardSwish: return ramp(1.0 / 6, 0.5) * x;
    case kGeluTanh:
      return sigmoid(odd_polynomial(x, std::array{tanh_gain, 0.044715 * tanh_gain}), accuracy) * x;
    case kSilu: return sigmoid(x, accuracy) * x;
    case kErf: return erf(x, accuracy);
    case kExp: return exp(x, accuracy);
    case kLog: return log(x, accuracy);
    case kSqrt: return root(x, accuracy);
    case kRsqrt: return reciprocal_root(x, accuracy);
    case kReciprocal: return divide(x.like(1), x, accuracy);
    case kSquare: return x * x;
    case kAbs: return abs(x);
    case kNegate: return -x;
    case kSign: return select(is_above(abs(x), 0), times_sign_of(x.like(1), x), x);
    case kFloor: return floor(x);
    case kCeil: return -floor(-x);
    case kRound: return round(x);
    case kSin: return sine(x, 0);
    case kCos: return sine(x, 0.5);
    case kAtan: return atan(x, accuracy);
    case kAsin: return atan(x * reciprocal_root((x.like(1) - x) * (x + 1), accuracy), accuracy);
    default: return x;
  }
}

Floats apply(const graph::Binary& op, Floats a, Floats b, Accuracy accuracy) {
  using enum graph::Binary::Kind;
  switch (op.kind) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return divide(a, b, accuracy);
    case kMinimum: return min(a, b);
    case kMaximum: return max(a, b);
    case kPrelu: return select(is_below(a, 0), a * b, a);
    case kPower: return power(a, b, accuracy);
    case kSquaredDifference: return apply(graph::Unary{graph::Unary::Kind::kSquare}, a - b, accuracy);
    default: return whole_quotient(op.kind, a, b);
  }
}

}  // namespace hexlane::kernels

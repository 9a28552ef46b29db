#include "compiler_bridge/reference/functions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "compiler_bridge/reference/evaluation.h"

namespace hexlane::reference {
namespace {

using graph::Binary;
using graph::Unary;

RealResult one(double value, double magnitude = 0) { return {value, value, magnitude}; }
RealResult truth(bool holds) { return one(holds ? 1 : 0); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double lesser(double a, double b) { return std::isnan(b) ? b : std::min(a, b); }
double greater(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }

RealResult whole_quotient(Binary::Kind kind, double a, double b) {
  const double quotient = a / b;
  if (!std::isfinite(quotient) || std::isinf(b)) {
    if (kind == Binary::Kind::kFloorDivide) return one(std::floor(quotient), std::isinf(b) ? HUGE_VAL : 0);
    const double rest = std::fmod(a, b);
    return one(kind == Binary::Kind::kModulo && std::abs(rest) > 0 && (rest < 0) != (b < 0) ? b : rest);
  }
  const auto result = [&](double nudged) {
    if (kind == Binary::Kind::kFloorDivide) return std::floor(nudged);
    return a - b * (kind == Binary::Kind::kModulo ? std::floor(nudged) : std::trunc(nudged));
  };
  const double slack = std::fmod(a, b) == 0 ? 0 : kArithmeticError * std::abs(quotient);
  const double exact = result(quotient);
  const double other =
      result(quotient - slack) == exact ? result(quotient + slack) : result(quotient - slack);
  return {exact, other, kind == Binary::Kind::kFloorDivide ? 0 : std::abs(a) + std::abs(b)};
}

// Only its low 64 bits are right, as with low_product.
Whole low_power(Whole base, Whole exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? low_power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  return low_product(low_power(low_product(base, base), exponent / 2), exponent % 2 == 0 ? 1 : base);
}

}  // namespace

Whole low_product(Whole a, Whole b) {
  const uint64_t low = static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  return low;
}

RealResult real_function(const Unary& op, double x) {
  using enum Unary::Kind;
  const double size = std::abs(x);
  switch (op.kind) {
    case kConvert:
    case kLeadingZeros:
    case kCast: return one(x);
    case kRelu: return one(greater(x, 0));
    case kGelu: return one(0.5 * x * std::erfc(-x / std::numbers::sqrt2), size);
    case kSigmoid: return one(logistic(x));
    case kTanh: return one(std::tanh(x));
    case kSoftplus: return one(x > 40 ? x : std::log1p(std::exp(x)));
    case kClamp: return one(lesser(greater(x, op.alpha), op.beta));
    case kLeakyRelu: return one(x < 0 ? op.alpha * x : x);
    case kElu: return one(x < 0 ? op.alpha * std::expm1(x) : x);
    case kHardSigmoid: return one(lesser(greater(op.alpha * x + op.beta, 0), 1), std::abs(op.beta));
    case kHardSwish: return one(x * std::clamp(x / 6 + 0.5, 0.0, 1.0), size);
    case kGeluTanh:
      return one(x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)), size);
    case kSilu: return one(x * logistic(x), size);
    case kErf: return one(std::erf(x));
    case kExp: return one(std::exp(x));
    case kLog: return one(std::log(x));
    case kSqrt: return one(std::sqrt(x));
    case kRsqrt: return one(1 / std::sqrt(x));
    case kReciprocal: return one(1 / x);
    case kSquare: return one(x * x);
    case kAbs: return one(size);
    case kNegate: return one(-x);
    case kSign: return one(size > 0 ? std::copysign(1, x) : x);
    case kFloor: return one(std::floor(x));
    case kCeil: return one(std::ceil(x));
    case kRound: return one(std::nearbyint(x));
    case kSin: return one(std::sin(x), size);
    case kCos: return one(std::cos(x), size);
    case kAtan: return one(std::atan(x));
    case kAsin: return one(std::asin(x));
    case kNot: return truth(x == 0);
    case kIsNan: return truth(std::isnan(x));
    case kIsInfinite: return truth(std::isinf(x));
  }
  return one(x);
}

RealResult real_function(const Binary& op, double a, double b, bool divides_zero_to_zero) {
  using enum Binary::Kind;
  switch (op.kind) {
    case kAdd: return one(a + b);
    case kSubtract: return one(a - b);
    case kMultiply: return one(a * b);
    case kDivide: return one(divides_zero_to_zero && a == 0 && b == 0 ? 0 : a / b);
    case kMinimum: return one(lesser(a, b));
    case kMaximum: return one(greater(a, b));
    case kPrelu: return one(a < 0 ? a * b : a);
    case kPower: {
      // It goes by way of a logarithm, whose error grows with its size.
      const double power = std::pow(a, b);
      if (std::isinf(a) || std::isinf(b)) return one(power, HUGE_VAL);
      return one(power, std::isnormal(power) ? std::abs(power * std::log(std::abs(power))) : 0);
    }
    case kSquaredDifference: return one((a - b) * (a - b));
    case kFloorDivide:
    case kModulo:
    case kRemainder: return whole_quotient(op.kind, a, b);
    case kEqual: return truth(a == b);
    case kNotEqual: return truth(a != b);
    case kLess: return truth(a < b);
    case kLessOrEqual: return truth(a <= b);
    case kGreater: return truth(a > b);
    default: return truth(a >= b);
  }
}

Whole integer_function(const Unary& op, Whole x) {
  using enum Unary::Kind;
  const auto bound = [](double value) { return static_cast<Whole>(std::clamp(value, -0x1p64, 0x1p64)); };
  switch (op.kind) {
    case kRelu: return std::max<Whole>(x, 0);
    case kClamp: return std::min(std::max(x, bound(op.alpha)), bound(op.beta));
    case kSquare: return low_product(x, x);
    case kAbs: return x < 0 ? -x : x;
    case kNegate: return -x;
    case kSign: return std::clamp<Whole>(x, -1, 1);
    case kNot: return ~x;
    case kLeadingZeros: return std::countl_zero(static_cast<uint32_t>(x));
    default: return x;
  }
}

Whole integer_function(const Binary& op, Whole a, Whole b, int bits) {
  using enum Binary::Kind;
  const bool divides = has_trait(op, graph::Trait::kDivides);
  if (divides && b == 0) return 0;
  const bool was_rounded_up = divides && a % b != 0 && (a < 0) != (b < 0);
  const bool shifts_all_out = b < 0 || b >= bits;
  switch (op.kind) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return low_product(a, b);
    case kDivide: return a / b;
    case kMinimum: return std::min(a, b);
    case kMaximum: return std::max(a, b);
    case kPrelu: return a < 0 ? low_product(a, b) : a;
    case kPower: return low_power(a, b);
    case kSquaredDifference: return low_product(a - b, a - b);
    case kFloorDivide: return a / b - (was_rounded_up ? 1 : 0);
    case kModulo: return a % b + (was_rounded_up ? b : 0);
    case kRemainder: return a % b;
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kShiftLeft: return shifts_all_out ? 0 : a << b;
    case kShiftRight: return a >> (shifts_all_out ? 64 : b);
    case kShiftRightRounded: return shifts_all_out ? 0 : (2 * a + (Whole{1} << b)) >> (b + 1);
    case kScaledMultiply:
      return std::clamp<Whole>((a * b + (Whole{1} << (op.shift - 1))) >> op.shift, INT32_MIN, INT32_MAX);
    default: return real_function(op, static_cast<double>(a - b), 0, false).low != 0 ? 1 : 0;
  }
}

}  // namespace hexlane::reference

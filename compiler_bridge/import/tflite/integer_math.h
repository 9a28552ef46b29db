#pragma once

#include "compiler_bridge/import/tflite/operation.h"

// TFLite's integer arithmetic, spelled in the graph's exact operators.
namespace hexlane::tflite {

inline constexpr Format kInt32{DataType::kI32};

// mantissa * 2^(exponent - 31), where the mantissa is 0 or has bit 30 set.
struct Multiplier {
  int32_t mantissa = 1 << 30;
  int exponent = 1;

  static Multiplier of(double real);

  // Divides by 2^bits, with ties away from zero, for values below 2^30.
  static Multiplier right_shift(int bits);
};

// How a kernel applies a real factor to a sum.
enum class Scaling : uint8_t {
  kTwoRoundings,    // To 32-bit sums: a rounded high half, then a rounded shift.
  kShortMantissa,   // To 64-bit sums: the top 16 bits of the mantissa, and one rounding.
  kDoublePrecision  // round(sum * factor), with ties away from zero.
};
graph::Rescale rescale_by(const std::vector<double>& factors, Scaling scaling);

// Kernels work out some factors in single precision, which shows in the mantissa's low bits.
inline float float_scale(const Format& format) { return static_cast<float>(format.scale()); }

// Values are plain i32, but for the input of `scaled` and `store`, whose zero point is first taken off.
class IntegerMath {
 public:
  explicit IntegerMath(GraphBuilder& builder) : builder_(builder) {}

  // x * 2^left_shift * multiplier, in two roundings.
  TensorId scaled(TensorId x, Multiplier multiplier = {}, int left_shift = 0) const;

  // x * multiplier, plus the zero point of `format`, within its range and the limits.
  TensorId store(TensorId x, Multiplier multiplier, const Format& format, const Limits& limits = {}) const;

  TensorId apply(Binary::Kind kind, TensorId a, TensorId b) const {
    return builder_.apply(Binary{kind}, {a, b});
  }
  TensorId number(double value) const { return builder_.scalar(value, kInt32); }

 private:
  GraphBuilder& builder_;
};

// Holds x, of any format, within limits.
TensorId clamped(GraphBuilder& builder, TensorId x, const Limits& limits);

// Maps each stored value of an 8-bit x to one of `result`, saturating.
TensorId tabulated(GraphBuilder& builder, TensorId x, const Format& result,
                   const std::function<double(int32_t)>& function);

}  // namespace hexlane::tflite

#pragma once

#include <span>

#include "isa/program/program.h"

namespace hexlane {

inline constexpr double kLargestHalf = 65504;
inline constexpr double kLeastNormalHalf = 0x1p-14;

// Rounding to fp16 may cost 1% of a value this small.
inline constexpr double kFaintHalf = 0x1p-18;

// How far some floats go on either side of zero.
struct Reach {
  double up = 0;  // These two are the sizes of finite values.
  double down = 0;
  bool has_plus_infinity = false;
  bool has_minus_infinity = false;
  bool has_nan = false;

  void add(DataType type, std::span<const uint8_t> floats);
  void add(std::span<const double> values);

  double peak() const { return std::max(up, down); }
  bool is_finite() const { return !has_plus_infinity && !has_minus_infinity && !has_nan; }

  // With a limit of 0, only infinities are above or below. Zeros alone are not faint.
  Watch::Signs signs(double limit) const;
};

}  // namespace hexlane

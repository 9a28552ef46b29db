#pragma once

#include <optional>
#include <valarray>
#include <vector>

#include "compiler_bridge/graph/operators.h"

// The algebra behind fixed-point kernels. Every factor that is a constant is carried down to the inputs, so
// that a stage takes one multiplication for each time that it reads an input.
namespace hexlane::kernels {

// A number for each position within the period of the constants.
using ByChannel = std::valarray<double>;

// What a multiplier sees of an input is the fraction (stored - origin) / unit, which is below 1.
struct InputFraction {
  double origin;
  double unit;
  double least;  // -1 or 0.

  static InputFraction of(DataType type);
};

// constant + the sum of the products + the sum of the clamps.
struct FixedSum {
  struct Product;
  struct Clamp;
  struct Range {
    ByChannel low;
    ByChannel high;
  };

  ByChannel constant;
  std::vector<Product> products;  // At most one for each input.
  std::vector<Clamp> clamps;

  static FixedSum of_input(size_t input, const graph::Format& format, size_t period);

  bool is_constant() const;
  Range range() const;
};

struct FixedSum::Product {
  size_t input;
  double least;  // Of the input's fraction.
  FixedSum factor;
};

struct FixedSum::Clamp {
  FixedSum inner;
  ByChannel low;
  ByChannel high;
};

FixedSum operator+(FixedSum a, const FixedSum& b);
FixedSum operator+(FixedSum a, const ByChannel& addend);
FixedSum operator*(FixedSum a, const ByChannel& factor);

// The real value of a step, before it is rounded and saturated; nothing if it has no such form. A steady one
// keeps even the clamps that its range never reaches.
std::optional<FixedSum> as_fixed_sum(const graph::Formula::Step& step, const std::vector<FixedSum>& values,
                                     bool is_steady);

}  // namespace hexlane::kernels

#pragma once

#include "compiler_bridge/graph/operators.h"

// What the element-wise operators give for one element.
namespace hexlane::reference {

// A true value, or the two ends of a step that rounding could fall on either side of.
struct RealResult {
  double low;
  double high;
  double magnitude;  // Of the terms that it is made of.
};

RealResult real_function(const graph::Unary& op, double x);
RealResult real_function(const graph::Binary& op, double a, double b, bool divides_zero_to_zero);

// Only its low 64 bits are right, as no type keeps more.
Whole low_product(Whole a, Whole b);

// Before wrapping to the result's type, of which `bits` is the width.
Whole integer_function(const graph::Unary& op, Whole x);
Whole integer_function(const graph::Binary& op, Whole a, Whole b, int bits);

}  // namespace hexlane::reference

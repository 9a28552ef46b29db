#pragma once

#include <span>
#include <vector>

#include "compiler_bridge/graph/operators.h"

// Sums of products, in the order of the result's elements. They are exact for whole numbers, up to 2^53.
namespace hexlane::reference {

struct Array {
  const Shape& shape;
  std::span<const double> values;
};

std::vector<double> sums_of(const graph::Convolution& op, Array x, Array weights, const Shape& result);
std::vector<double> sums_of(const graph::MatMul& op, Array a, Array b, const Shape& result);

// Twice as quick, with the rounding of fp32.
std::vector<double> float_sums_of(const graph::Convolution& op, Array x, Array weights, const Shape& result);

}  // namespace hexlane::reference

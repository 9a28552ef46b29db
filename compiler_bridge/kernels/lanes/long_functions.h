#pragma once

#include "compiler_bridge/graph/operators.h"
#include "compiler_bridge/kernels/lanes/long_words.h"

// The element-wise operators on integers that one signed word may not hold. All are exact, and the caller
// wraps them to the result's type.
namespace hexlane::kernels {

struct LongOperand {
  LongWords value;
  graph::Format format;
  std::optional<Whole> constant;

  // Every other type is within the range of an i64.
  bool is_signed() const { return format.type != DataType::kU64; }
};

LongWords apply(const graph::Unary& op, const LongOperand& x, DataType result);

// Not a power.
LongWords apply(const graph::Binary& op, const LongOperand& a, const LongOperand& b, DataType result);

// The nearest fp32, with ties to even.
Floats to_floats(LongWords x, bool is_signed);

// Towards zero and saturated, with 0 for a NaN.
LongWords truncate_to_long(Floats x, bool is_signed);

}  // namespace hexlane::kernels

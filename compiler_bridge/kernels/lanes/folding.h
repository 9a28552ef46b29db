#pragma once

#include <cmath>
#include <map>

#include "compiler_bridge/graph/operators.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

namespace hexlane::kernels {

// A way to combine many lanes into one, as integers or as the bits of floats.
struct Folding {
  graph::Reduce::Kind kind;
  bool is_float;

  int32_t identity() const {
    using enum graph::Reduce::Kind;
    if (kind == kMax) return is_float ? std::bit_cast<int32_t>(-INFINITY) : INT32_MIN;
    if (kind == kMin) return is_float ? std::bit_cast<int32_t>(INFINITY) : INT32_MAX;
    if (kind == kProduct) return is_float ? std::bit_cast<int32_t>(1.0F) : 1;
    return 0;
  }

  Words operator()(Words a, Words b) const {
    return is_float ? combine(Floats::from_bits(a), Floats::from_bits(b)).bits() : combine(a, b);
  }

 private:
  template <Lanes T>
  T combine(T a, T b) const {
    using enum graph::Reduce::Kind;
    if (kind == kMax || kind == kMin) return kind == kMax ? max(a, b) : min(a, b);
    return kind == kProduct ? a * b : a + b;
  }
};

// The instruction that finds a maximum without widening, for the types that have one.
inline const std::map<DataType, Op> kNarrowMaxima{{DataType::kU8, Op::kVmaxUb},
                                                  {DataType::kI8, Op::kVmaxB},
                                                  {DataType::kU16, Op::kVmaxUh},
                                                  {DataType::kI16, Op::kVmaxH},
                                                  {DataType::kF16, Op::kVmaxHf}};

inline int64_t least_stored(DataType type) {
  return type == DataType::kF16 ? float_to_half(-INFINITY) : info(type).min;
}

}  // namespace hexlane::kernels

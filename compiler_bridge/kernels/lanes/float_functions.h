#pragma once

#include "compiler_bridge/graph/operators.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

// Functions of fp32 lanes, made of the multiplies, adds and bit operations that the machine has. They follow
// IEEE 754 at zeros, infinities and NaNs, except for the tame ones.
namespace hexlane::kernels {

enum class Accuracy : uint8_t {
  kQuick,   // About 1 part in 2^15, for results of 8 bits and fp16.
  kPrecise  // A few units in the last place.
};

inline Accuracy accuracy_for(DataType result) {
  return info(result).bits == 8 || result == DataType::kF16 ? Accuracy::kQuick : Accuracy::kPrecise;
}

// By Newton's method from a guess made of the bits, for sizes between 2^-125 and 2^125.
Floats tame_reciprocal(Floats x, Accuracy accuracy);
Floats tame_reciprocal_root(Floats x, Accuracy accuracy);

// exp(x) for x of at most 0.
Floats decay(Floats x, Accuracy accuracy);
Floats log(Floats x, Accuracy accuracy);

// Not for the operators that give bools, nor for those on bits.
Floats apply(const graph::Unary& op, Floats x, Accuracy accuracy);
Floats apply(const graph::Binary& op, Floats a, Floats b, Accuracy accuracy);

// Towards zero, and saturated.
Words truncate(Floats x);

}  // namespace hexlane::kernels

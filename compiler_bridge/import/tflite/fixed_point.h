#pragma once

#include <cstdint>

#include "compiler_bridge/graph/tensor.h"

// The 16-bit fixed-point functions of TFLite's kernels, to the bit, for filling tables.
namespace hexlane::tflite {

// x has `integer_bits` beside its sign; the result has none.
int32_t fixed_sigmoid(int32_t x, int integer_bits);
int32_t fixed_tanh(int32_t x, int integer_bits);

// From one 8-bit stored value to another, not yet saturated.
int32_t fixed_hard_swish(int32_t stored, const graph::Format& input, const graph::Format& output);

}  // namespace hexlane::tflite

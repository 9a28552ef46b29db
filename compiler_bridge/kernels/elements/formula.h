#pragma once

#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::kernels {

// Each takes a register as an argument, and two more in the loops.
inline constexpr int64_t kMostFormulaInputs = 5;

// Roughly what make_formula_kernel() takes, for as many elements as a vector has bytes.
double packets_to_compute(const graph::Formula& formula);

// Any formula on these inputs, in 32-bit lanes: exact integer steps in words, and the others in fp32.
Kernel make_formula_kernel(const KernelContext& context, const graph::Formula& formula,
                           const std::vector<graph::TensorId>& inputs);

// Such a step takes most of the registers.
bool is_long_division(const graph::Formula::Step& step);

}  // namespace hexlane::kernels

#pragma once

#include "compiler_bridge/kernels/products/product.h"

namespace hexlane::kernels {

// The table for mx.store. A sum of 1 is worth the operands' scales times `units`: one for each output, or for
// all.
Bytes make_column_table(const KernelContext& context, const Product& product, std::span<const double> units);

// Sets the result's type and zero point, the clamp and the rounding.
void set_output_registers(const graph::OutputStage& stage, const graph::Format& result,
                          MatrixRegisters& registers);

}  // namespace hexlane::kernels

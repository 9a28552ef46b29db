#pragma once

#include "compiler_bridge/kernels/products/product.h"

namespace hexlane::kernels {

// The table for mx.store. A sum of 1 is worth the operands' scales times `units`: one for each output, or for
// all.
Bytes make_column_table(const KernelContext& context, const Product& product, std::span<const double> units);

// That table as an operand, for a result whose last dimension is `column`; nothing if mx.raw does as well.
// If all its records are equal, it holds only those for one block.
std::optional<Operand> make_column_operand(const KernelContext& context, const Product& product,
                                           std::span<const double> units, const MatrixRegisters& registers,
                                           const Dimension& column);

// Sets the result's type and zero point, the clamp and the rounding.
void set_output_registers(const graph::OutputStage& stage, const graph::Format& result,
                          MatrixRegisters& registers);

}  // namespace hexlane::kernels

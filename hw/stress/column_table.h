#pragma once

#include "hw/stress/dice.h"
#include "isa/semantics/matrix_registers.h"

namespace hexlane::stress {

// A table for mx.store that brings sums of about 2^sum_bits near to the range of the result. Under one of
// plain noise, nearly every result would saturate, and hide all else.
Bytes draw_column_table(Dice& dice, const MatrixRegisters& registers, int64_t sum_bits);

// Sets out_zero, out_min, out_max and rounding to suit out_type.
void draw_output_rules(Dice& dice, MatrixRegisters& registers);

}  // namespace hexlane::stress

#pragma once

#include "isa/semantics/matrix_registers.h"

namespace hexlane {

// sums += A x B, with the host's SIMD. `sums` is all_rows() x columns; of an integer, 48 bits count.
void multiply_integers(const MatrixRegisters& registers, const uint8_t* tcm, int64_t a, int64_t b,
                       int64_t* sums);
void multiply_floats(const MatrixRegisters& registers, const uint8_t* tcm, int64_t a, int64_t b, float* sums);

}  // namespace hexlane

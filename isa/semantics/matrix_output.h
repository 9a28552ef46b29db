#pragma once

#include "isa/semantics/matrix_registers.h"

namespace hexlane {

// The output stage, with the host's SIMD. Without a table, sums are stored as they are. The table is read
// before anything is written, and `sums` is left with no meaning.
void drain_integers(const MatrixRegisters& registers, std::vector<int64_t>& sums, const uint8_t* table,
                    uint8_t* out);
void drain_floats(const MatrixRegisters& registers, std::vector<float>& sums, const uint8_t* table,
                  uint8_t* out);

}  // namespace hexlane

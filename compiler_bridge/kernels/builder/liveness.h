#pragma once

#include <bitset>
#include <span>

#include "isa/instruction.h"

namespace hexlane::kernels {

// All of a thread's registers in one row of places: vectors, predicates, then scalars.
inline constexpr int kFirstScalarPlace = kVectorRegisters + kPredicateRegisters;
inline constexpr int kRegisterPlaces = kFirstScalarPlace + kScalarRegisters;

using RegisterMask = std::bitset<kRegisterPlaces>;

inline int first_place(OperandKind kind) {
  return kind <= OperandKind::kAddress ? kFirstScalarPlace : vector_slot(kind, 0);
}

// The registers that matter after each packet of a subroutine, wherever it leads. They include the scalars
// that a kernel may not overwrite. Hardware loops must be the only way back.
std::vector<RegisterMask> find_live_registers(std::span<const Packet> code);

}  // namespace hexlane::kernels

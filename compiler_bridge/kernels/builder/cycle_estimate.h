#pragma once

#include <span>

#include "isa/instruction.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

// The cycles of code whose only branches are inner hardware loops, if it never loses a bank to another unit.
int64_t estimate_cycles(std::span<const Packet> code, const Machine& machine);

}  // namespace hexlane::kernels

#pragma once

#include <span>

#include "compiler_bridge/cost/effort.h"
#include "isa/instruction.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

// For code whose only branches are hardware loops, if it never loses a bank to another unit.
cost::Effort price_code(std::span<const Packet> code, const Machine& machine);

}  // namespace hexlane::kernels

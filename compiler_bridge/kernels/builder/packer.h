#pragma once

#include <span>

#include "compiler_bridge/kernels/builder/operation.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

// List-schedules straight-line code into legal packets. Commands keep their order, and a branch, which
// must come last, stays in the last packet. Memory accesses are taken not to alias.
//
// No operation moves ahead of one that is `window` or more places before it, which bounds the number
// of live registers.
std::vector<Bundle> pack(std::span<const Operation> operations, const Machine& machine, size_t window);

// `registers` gives the first physical register of each virtual one.
Instruction to_instruction(const Operation& operation, std::span<const int> registers);
Packet to_packet(const Bundle& bundle, std::span<const int> registers = {});

}  // namespace hexlane::kernels

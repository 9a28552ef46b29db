#pragma once

#include "compiler_bridge/kernels/builder/modulo_scheduler.h"

namespace hexlane::kernels {

// The first real register of each virtual one. Registers do not rotate, so where a local outlives the
// interval there are several such lists, which the trips take in turn.
using LoopRegisters = std::vector<std::vector<int>>;

// Nothing if the locals do not fit the free registers.
std::optional<LoopRegisters> allocate_loop_registers(const LoopBody& body, const ModuloSchedule& schedule);

}  // namespace hexlane::kernels

#pragma once

#include "hw/stress/dice.h"
#include "hw/stress/draft.h"
#include "hw/stress/opcodes.h"
#include "isa/machine/machine.h"

namespace hexlane::stress {

// A legal program of a few thousand cycles for this machine.
Draft draw_program(const Machine& machine, const Repertoire& repertoire, Dice& dice);

}  // namespace hexlane::stress

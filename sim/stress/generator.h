#pragma once

#include "isa/machine/machine.h"
#include "sim/stress/dice.h"
#include "sim/stress/draft.h"
#include "sim/stress/opcodes.h"

namespace hexlane::stress {

// A legal program of a few thousand cycles for this machine.
Draft draw_program(const Machine& machine, const Repertoire& repertoire, Dice& dice);

}  // namespace hexlane::stress

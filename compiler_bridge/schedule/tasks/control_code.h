#pragma once

#include "compiler_bridge/schedule/tasks/scheduler.h"

namespace hexlane::schedule {

// Writes the subroutines and each thread's stream into the program as packets, with entries and labels.
void emit_code(Schedule& schedule, const Machine& machine, Program& program);

}  // namespace hexlane::schedule

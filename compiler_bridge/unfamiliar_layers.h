#pragma once

#include "compiler_bridge/schedule/job/job.h"

namespace hexlane {

// Under a profile that was fitted to silicon: says so if most of the estimated cycles are in kinds of layer
// that the measured networks hardly have.
void note_unfamiliar_layers(const schedule::Job& job, Interval part, Program& program);

}  // namespace hexlane

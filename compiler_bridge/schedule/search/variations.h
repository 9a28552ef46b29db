#pragma once

#include "compiler_bridge/schedule/stages/stage.h"

namespace hexlane::schedule {

// The plans nearest to one: each changes all of its cut stages alike, to the next number of stripes or of
// cores, or to the other way with halos.
std::vector<std::vector<Cut>> variations_of(const Job& job, const std::vector<Cut>& cuts);

}  // namespace hexlane::schedule

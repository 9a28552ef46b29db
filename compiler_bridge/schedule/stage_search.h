#pragma once

#include "compiler_bridge/schedule/stage.h"

namespace hexlane::schedule {

// Cuts the layers into the stages that are quickest by estimate. None runs across an end of `apart`.
std::vector<Stage> choose_stages(const Job& job, Interval apart);

}  // namespace hexlane::schedule

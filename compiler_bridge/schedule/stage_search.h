#pragma once

#include "compiler_bridge/schedule/stage.h"

namespace hexlane::schedule {

// How much of the machine a search counts on.
struct Allowance {
  int64_t cores;
  int64_t tcm_bytes;
};

// Cuts the layers into the stages that are quickest by estimate. None runs across an end of `apart`.
std::vector<Stage> choose_stages(const Job& job, Interval apart, Allowance allowance);

}  // namespace hexlane::schedule

#pragma once

#include "compiler_bridge/schedule/scheduler.h"

namespace hexlane::schedule {

// The plan with the best forecast. Those that fewer cores and less TCM would get are among the rivals, and so
// are plans that take each stretch of layers from the rival that is quickest there.
Plan find_best_plan(const Job& job, Interval apart, bool keeps_constants);

}  // namespace hexlane::schedule

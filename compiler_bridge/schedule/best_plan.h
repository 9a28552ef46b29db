#pragma once

#include "compiler_bridge/schedule/scheduler.h"

namespace hexlane::schedule {

struct Plan {
  Plan(const Job& job, std::vector<Stage> chosen, bool keeps_constants);

  std::vector<Stage> stages;
  MemoryPlan memory;
  Outlook outlook = Outlook::kHopeful;
  Schedule whole;
};

// The stage search prices each stage by itself, and so misses what prefetching hides. This also schedules
// what the search would choose with fewer cores or less TCM, tries both outlooks, and takes the plan with the
// best forecast.
std::unique_ptr<Plan> find_best_plan(const Job& job, Interval apart, bool keeps_constants);

}  // namespace hexlane::schedule

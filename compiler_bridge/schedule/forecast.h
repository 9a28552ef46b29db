#pragma once

#include <span>
#include <utility>
#include <vector>

#include "isa/machine/machine.h"

// Plays a whole schedule through by estimates, a task at a time. It only chooses between schedules.
namespace hexlane::schedule {

struct Effort {
  double cycles = 0;  // Of its worker.
  double dram_bytes = 0;
  bool is_barrier = false;
};

struct PlannedTask {
  Effort effort;
  std::vector<std::pair<int, int32_t>> waits;  // For that many tasks of another worker of its core.
};

using CorePlan = std::vector<std::vector<PlannedTask>>;  // For each worker. Barriers are the first one's.

double forecast_cycles(std::span<const CorePlan> cores, const Machine& machine);

}  // namespace hexlane::schedule

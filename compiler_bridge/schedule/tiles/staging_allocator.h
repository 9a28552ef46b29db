#pragma once

#include <optional>

#include "compiler_bridge/schedule/stages/memory_plan.h"
#include "compiler_bridge/schedule/tiles/tiling.h"

namespace hexlane::schedule {

// Whether these slots can be found in these gaps.
bool slots_fit(const std::vector<Staging>& staging, const std::vector<Interval>& gaps);

// Hands out the TCM between the resident activations, going round it like a ring. A layer thus gets the
// memory that has been free for longest, and DMA can fill it while earlier layers still run.
class StagingAllocator {
 public:
  explicit StagingAllocator(const MemoryPlan& plan) : plan_(plan) {}

  // The slots must fit the gaps given, which are among those that the plan leaves free in this layer.
  Slots allocate(int64_t layer, const Stage& stage, const std::vector<Staging>& staging,
                 const std::vector<Interval>& sure_gaps);

 private:
  std::optional<Slots> take(int64_t layer, const std::vector<Staging>& staging,
                            const std::vector<Interval>& gaps, int64_t start);

  const MemoryPlan& plan_;
  std::vector<Buffer> recent_;  // The slots of earlier layers.
  int64_t cursor_ = 0;
};

}  // namespace hexlane::schedule

#pragma once

#include "compiler_bridge/kernels/kernel.h"
#include "isa/support/interval_map.h"

namespace hexlane::schedule {

// At least the bytes that a task reads or writes: those of `range` that lie in some columns of a pitch.
struct Access {
  static Access to(const kernels::Placed& part, bool writes);

  Interval range;
  bool writes = false;
  int64_t pitch = 0;  // 0 for the whole range.
  int64_t column = 0;
  int64_t width = 0;
};

// For each worker, a number of its tasks.
using Counts = std::vector<int32_t>;

// Which tasks last used which bytes. An access costs the same however many rows it has.
class Hazards {
 public:
  // Raises `needed` to the tasks that must end before this worker may make the access.
  void find(const Access& access, int worker, Counts& needed) const;

  // The task must follow those that find() gave.
  void record(const Access& access, int worker, int32_t task);

  // For an access that any of several workers' latest tasks may have made.
  void record_for_all(const Access& access, const Counts& tasks);

 private:
  struct Use {
    Access access;  // Its range does not count.
    int worker;
    int32_t task;
  };

  static void add(std::vector<Use>& uses, const Use& use);
  std::vector<Use> take_uses(Interval range);

  IntervalMap<std::vector<Use>> uses_;
};

}  // namespace hexlane::schedule

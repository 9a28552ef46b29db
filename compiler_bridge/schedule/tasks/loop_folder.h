#pragma once

#include <functional>

#include "compiler_bridge/schedule/tasks/task_graph.h"
#include "isa/program/program.h"

namespace hexlane::schedule {

// Iterations that make the same tasks, at addresses that rise evenly.
struct Loop {
  int64_t period = 1;  // A trip of the finished loop takes a multiple of this many.
  std::function<void(int64_t)> add_iteration;
  std::function<void()> begin_trip;  // Must forget all that one iteration could take over from the last.
  std::function<Shape()> phase;      // Which slots and workers come next. A trip brings them round again.
  std::function<std::vector<Access>(Interval)> accesses;  // Those that are not the same in every trip.
};

// Adds the tasks of a long loop without listing them: a first trip reaches the steady state, two more show
// what changes, and the last is only gone through so that the caller's own state is that of the end.
class LoopFolder {
 public:
  static constexpr int64_t kLeastTrips = 6;

  LoopFolder(TaskGraph& tasks, std::vector<Tap>& taps) : tasks_(tasks), taps_(taps) {}

  void add(const Loop& loop, Interval iterations);

  // While it is, tasks and taps must not be added, since a loop has them already.
  bool is_muted() const { return is_muted_; }

 private:
  // Both return the first iteration that is still to do.
  int64_t try_to_fold(const Loop& loop, Interval iterations);
  int64_t fold(const Loop& loop, int64_t first, int64_t length, int64_t trips,
               std::span<const Access> accesses);

  TaskGraph& tasks_;
  std::vector<Tap>& taps_;
  int depth_ = 0;
  bool is_muted_ = false;
};

}  // namespace hexlane::schedule

#include "compiler_bridge/schedule/forecast.h"

#include <algorithm>
#include <cmath>

namespace hexlane::schedule {
namespace {

constexpr double kCyclesBetweenTasks = 20;

class Forecast {
 public:
  Forecast(std::span<const CorePlan> cores, const Machine& machine)
      : machine_(machine), workers_in_a_core_(cores[0].size()) {
    for (const CorePlan& core : cores) {
      for (const std::vector<PlannedTask>& tasks : core) workers_.push_back({&tasks});
    }
  }

  // DRAM serves whole transfers, in the order that they can start.
  double run() {
    for (size_t at = 0; at < workers_.size(); ++at) look_ahead(at);
    while (true) {
      const auto first = std::ranges::min_element(workers_, {}, [](const Worker& worker) {
        return worker.is_at_barrier() ? HUGE_VAL : worker.can_start_at;
      });
      const double start = first->is_at_barrier() ? HUGE_VAL : first->can_start_at;
      if (const double release = barrier_release(); release < start) {
        for (size_t at = 0; at < workers_.size(); at += workers_in_a_core_) carry_out(at, release);
      } else if (start == HUGE_VAL) {
        return end_;
      } else {
        carry_out(first - workers_.begin(), start);
      }
    }
  }

 private:
  struct Worker {
    const std::vector<PlannedTask>* tasks;
    std::vector<double> done_at;
    double free_at = 0;
    double can_start_at = HUGE_VAL;  // Its next task, once all that it waits for are timed.

    const PlannedTask& next() const { return (*tasks)[done_at.size()]; }
    bool is_at_barrier() const { return can_start_at != HUGE_VAL && next().effort.is_barrier; }
  };

  size_t first_of_core(size_t at) const { return at - at % workers_in_a_core_; }

  void look_ahead(size_t at) {
    Worker& worker = workers_[at];
    if (worker.can_start_at != HUGE_VAL || worker.done_at.size() == worker.tasks->size()) return;
    double start = worker.free_at;
    for (const auto& [other, count] : worker.next().waits) {
      const std::vector<double>& done_at = workers_[first_of_core(at) + other].done_at;
      if (std::ssize(done_at) < count) return;
      start = std::max(start, done_at[count - 1] + static_cast<double>(machine_.sync.token_latency));
    }
    worker.can_start_at = start;
  }

  void carry_out(size_t at, double start) {
    Worker& worker = workers_[at];
    const Effort& effort = worker.next().effort;
    worker.free_at = start + effort.cycles + kCyclesBetweenTasks;
    double latency = 0;
    if (effort.dram_bytes > 0) {
      dram_free_at_ = std::max(dram_free_at_, start) + effort.dram_bytes / machine_.dram_bytes_per_cycle();
      worker.free_at = std::max(worker.free_at, dram_free_at_);
      latency = machine_.dram_round_trip();
    }
    worker.done_at.push_back(worker.free_at + latency);
    end_ = std::max(end_, worker.done_at.back());
    worker.can_start_at = HUGE_VAL;
    for (size_t other = 0; other < workers_in_a_core_; ++other) look_ahead(first_of_core(at) + other);
  }

  double barrier_release() const {
    double last = 0;
    for (size_t at = 0; at < workers_.size(); at += workers_in_a_core_) {
      if (!workers_[at].is_at_barrier()) return HUGE_VAL;
      last = std::max(last, workers_[at].can_start_at);
    }
    return last;
  }

  const Machine& machine_;
  size_t workers_in_a_core_;
  std::vector<Worker> workers_;
  double dram_free_at_ = 0;
  double end_ = 0;
};

}  // namespace

double forecast_cycles(std::span<const CorePlan> cores, const Machine& machine) {
  return Forecast(cores, machine).run();
}

}  // namespace hexlane::schedule

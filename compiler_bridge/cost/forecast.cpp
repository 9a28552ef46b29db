#include "compiler_bridge/cost/forecast.h"

#include <cmath>
#include <map>
#include <utility>

namespace hexlane::cost {
namespace {

constexpr double kBusiestBanks = 0.9;
constexpr double kInstant = 1e-3;

class Playback {
 public:
  Playback(std::span<const CorePlan> cores, size_t layers, const Machine& machine)
      : cores_(cores), machine_(machine), in_a_core_(cores[0].tasks.size()), shares_(layers), banks_(cores.size()) {
    for (size_t core = 0; core < cores.size(); ++core) {
      for (size_t at = 0; at < in_a_core_; ++at) {
        const int64_t past_contexts = static_cast<int64_t>(at) - machine.vector.contexts;
        const Unit unit = past_contexts < 0 ? Unit::kVector : past_contexts == 0 ? Unit::kMatrix : Unit::kDma;
        workers_.push_back({&cores[core].tasks[at], core, unit});
      }
    }
  }

  Forecast run() {
    for (size_t core = 0; core < cores_.size(); ++core) look_ahead(core);
    while (step()) {
    }
    std::vector<double>& ends = arrivals_.emplace_back(cores_.size());
    for (const Worker& worker : workers_) {
      if (!worker.done_at.empty()) ends[worker.core] = std::max(ends[worker.core], worker.done_at.back());
    }
    const double end = std::ranges::max(ends);
    if (!shares_.empty()) shares_[latest_layer_] += std::max(0.0, end - now_) + unclaimed_;
    const double repeated = add_repetitions();
    return {end + repeated, std::move(shares_)};
  }

 private:
  enum class Unit : uint8_t { kVector, kMatrix, kDma };
  enum class State : uint8_t { kBlocked, kDue, kRunning };

  struct Worker {
    const std::vector<PlannedTask>* tasks;
    size_t core;
    Unit unit;
    State state = State::kBlocked;
    double due_at = 0;
    double left = 0;      // The fraction of its task.
    double duration = 0;  // Of the whole task, at its present speed.
    std::vector<double> started_at;
    std::vector<double> done_at;

    const PlannedTask& task() const { return (*tasks)[done_at.size()]; }
    double lines_a_cycle() const { return task().effort.lines / std::max(1.0, task().effort.duration()); }
  };

  // The fractions of a core's banks that are in use.
  struct Banks {
    double matrix = 0;
    double vector = 0;
  };

  Worker& worker_of(size_t core, size_t number) { return workers_[core * in_a_core_ + number]; }

  void look_ahead(size_t core) {
    for (size_t number = 0; number < in_a_core_; ++number) {
      Worker& worker = worker_of(core, number);
      if (worker.state != State::kBlocked || worker.done_at.size() == worker.tasks->size()) continue;
      double start = now_;
      for (const auto [other, tasks, only_to_start] : worker.task().waits) {
        const std::vector<double>& times = only_to_start ? worker_of(core, other).started_at : worker_of(core, other).done_at;
        start = std::ssize(times) < tasks ? HUGE_VAL : std::max(start, times[tasks - 1] + static_cast<double>(machine_.sync.token_latency));
      }
      if (start == HUGE_VAL) continue;
      worker.state = State::kDue;
      worker.due_at = start + worker.task().effort.lead;
      if (worker.task().is_barrier) {
        arrive(core, std::exchange(worker.due_at, HUGE_VAL));
      }
      active_.push_back(&worker);
    }
  }

  void arrive(size_t core, double time) {
    if (arrived_++ == 0) arrivals_.emplace_back(cores_.size());
    arrivals_.back()[core] = time;
    if (arrived_ < cores_.size()) return;
    arrived_ = 0;
    for (size_t each = 0; each < cores_.size(); ++each) worker_of(each, 0).due_at = std::ranges::max(arrivals_.back());
  }

  // The matrix unit wins its banks from the contexts, each of those from the later ones, and all from DMA.
  double duration_beside_others(const Worker& worker) const {
    const Effort& effort = worker.task().effort;
    const Banks& banks = banks_[worker.core];
    if (worker.unit == Unit::kMatrix) return effort.cycles;
    if (worker.unit == Unit::kDma) {
      const double taken = std::min(kBusiestBanks, banks.matrix + banks.vector);
      return std::max({effort.cycles, effort.lines / 2 / (1 - taken), effort.dram_cycles});
    }
    const double others = banks.vector - worker.lines_a_cycle() / static_cast<double>(machine_.tcm.banks);
    const double taken = std::min(kBusiestBanks, banks.matrix + others / 2);
    return effort.cycles + effort.lines * taken / (1 - taken);
  }

  void set_speeds() {
    for (const Worker* worker : active_) banks_[worker->core] = {};
    for (const Worker* worker : active_) {
      if (worker->state != State::kRunning || worker->unit == Unit::kDma) continue;
      Banks& banks = banks_[worker->core];
      (worker->unit == Unit::kMatrix ? banks.matrix : banks.vector) += worker->lines_a_cycle() / static_cast<double>(machine_.tcm.banks);
    }
    double demand = 0;
    for (Worker* worker : active_) {
      if (worker->state != State::kRunning) continue;
      worker->duration = std::max(1.0, duration_beside_others(*worker));
      demand += worker->task().effort.dram_cycles / worker->duration;
    }
    for (Worker* worker : active_) {
      if (demand > 1 && worker->task().effort.dram_cycles > 0) worker->duration *= demand;
    }
  }

  // Time goes to the layers that compute, or else to those that move data, or else to the next to work.
  void share_out(double cycles) {
    unclaimed_ += cycles;
    for (const bool moves : {false, true}) {
      const auto weight = [&](const Worker* worker) -> double {
        if (worker->state != State::kRunning || worker->task().is_barrier || (worker->unit == Unit::kDma) != moves) return 0;
        return worker->unit == Unit::kMatrix ? static_cast<double>(machine_.vector.contexts) : 1;
      };
      double all = 0;
      for (const Worker* worker : active_) all += weight(worker);
      if (all == 0) continue;
      for (const Worker* worker : active_) shares_[worker->task().layer] += unclaimed_ * weight(worker) / all;
      unclaimed_ = 0;
      return;
    }
  }

  // Goes on to the next start or end of a task, if there is one.
  bool step() {
    set_speeds();
    double cycles = HUGE_VAL;
    for (const Worker* worker : active_)
      cycles = std::min(cycles, worker->state == State::kDue ? worker->due_at - now_ : worker->left * worker->duration);
    if (cycles == HUGE_VAL) return false;
    cycles = std::max(0.0, cycles);
    share_out(cycles);
    now_ += cycles;
    changed_.clear();
    for (Worker* worker : active_) {
      if (worker->state == State::kRunning) {
        worker->left -= cycles / worker->duration;
        if (worker->left * worker->duration > kInstant) continue;
        latest_layer_ = worker->task().layer;
        const double earlier = worker->done_at.empty() ? 0 : worker->done_at.back();
        worker->done_at.push_back(std::max(earlier, now_ + worker->task().effort.latency));
        worker->state = State::kBlocked;
      } else {
        if (worker->due_at > now_ + kInstant) continue;
        worker->started_at.push_back(now_);
        worker->left = 1;
        worker->state = State::kRunning;
      }
      changed_.push_back(worker->core);
    }
    std::erase_if(active_, [](const Worker* worker) { return worker->state == State::kBlocked; });
    for (const size_t core : changed_) look_ahead(core);
    return true;
  }

  // Cycles by layer, for the trips of one core's loops that were not played, between each two barriers.
  std::vector<std::map<int, double>> unplayed_trips(size_t core) {
    const CorePlan& plan = cores_[core];
    std::vector<std::map<int, double>> spells(arrivals_.size());
    std::vector<std::map<int, double>> added;
    size_t barriers = 0;
    int32_t searched = 0;
    for (const Repetition& loop : plan.repetitions) {
      for (; searched < loop.end[0]; ++searched) barriers += plan.tasks[0][searched].is_barrier ? 1 : 0;
      double begin = 0;
      double end = 0;
      double all_work = 0;
      std::map<int, double> cycles;
      for (size_t number = 0; number < in_a_core_; ++number) {
        if (loop.end[number] == loop.begin[number]) continue;
        const std::vector<double>& done_at = worker_of(core, number).done_at;
        if (loop.begin[number] > 0) begin = std::max(begin, done_at[loop.begin[number] - 1]);
        end = std::max(end, done_at[loop.end[number] - 1]);
        for (int32_t at = loop.begin[number]; at < loop.end[number]; ++at) {
          const PlannedTask& task = plan.tasks[number][at];
          cycles[task.layer] += 1 + task.effort.cycles;
          all_work += 1 + task.effort.cycles;
        }
      }
      for (auto& [layer, share] : cycles) share *= (end - begin) / all_work;
      for (const auto& inner : std::span(added).subspan(loop.first_inner)) {
        for (const auto& [layer, share] : inner) cycles[layer] += share;
      }
      for (auto& [layer, share] : cycles) spells[barriers][layer] += share *= static_cast<double>(loop.further_trips) / 2;
      added.push_back(std::move(cycles));
    }
    return spells;
  }

  // Each barrier waits for the core that those trips make the latest.
  double add_repetitions() {
    std::vector<std::vector<std::map<int, double>>> unplayed(cores_.size());
    for (size_t core = 0; core < cores_.size(); ++core) unplayed[core] = unplayed_trips(core);
    double all_added = 0;
    for (size_t spell = 0; spell < arrivals_.size(); ++spell) {
      std::vector<double> own(cores_.size());
      std::vector<double> ends = arrivals_[spell];
      for (size_t core = 0; core < cores_.size(); ++core) {
        for (const auto& [layer, cycles] : unplayed[core][spell]) own[core] += cycles;
        ends[core] += own[core];
      }
      const size_t latest = std::ranges::max_element(ends) - ends.begin();
      const double added = ends[latest] - std::ranges::max(arrivals_[spell]);
      for (const auto& [layer, cycles] : unplayed[latest][spell]) shares_[layer] += cycles * added / std::max(kInstant, own[latest]);
      all_added += added;
    }
    return all_added;
  }

  std::span<const CorePlan> cores_;
  const Machine& machine_;
  size_t in_a_core_;
  std::vector<Worker> workers_;
  std::vector<Worker*> active_;  // Those that are not blocked.
  std::vector<size_t> changed_;  // Cores.
  std::vector<double> shares_;
  std::vector<Banks> banks_;
  std::vector<std::vector<double>> arrivals_;  // Of each core, at each barrier and at the end.
  size_t arrived_ = 0;
  double now_ = 0;
  double unclaimed_ = 0;
  int latest_layer_ = 0;
};

}  // namespace

Forecast forecast(std::span<const CorePlan> cores, size_t layers, const Machine& machine) {
  return Playback(cores, layers, machine).run();
}

}  // namespace hexlane::cost

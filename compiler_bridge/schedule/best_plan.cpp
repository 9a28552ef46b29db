#include "compiler_bridge/schedule/best_plan.h"

#include <bit>
#include <numeric>
#include <set>

#include "compiler_bridge/schedule/stage_search.h"

namespace hexlane::schedule {
namespace {

constexpr std::array kDoubts{0.35, 0.1, 0.7};
constexpr int64_t kCapacitiesInAnOctave = 4;

// These bound the time spent on plans that lose.
constexpr int64_t kMostTasksToRehearse = 600'000;
constexpr double kLeastGainToSplice = 0.003;
constexpr double kHopelessPrice = 1.4;

// For tensors, leaving an eighth to two thirds of TCM to tiles, and the likeliest first. They are steps of one
// ladder for all machines, so a larger TCM can lay tensors out just as a smaller one does.
Shape capacities_to_try(int64_t tcm_bytes) {
  Shape capacities;
  for (auto octave = static_cast<int64_t>(std::bit_floor<uint64_t>(tcm_bytes / 4)); octave < tcm_bytes; octave *= 2) {
    for (int64_t bytes = octave; bytes < 2 * octave; bytes += octave / kCapacitiesInAnOctave) {
      if (3 * bytes > tcm_bytes && 8 * bytes <= 7 * tcm_bytes) capacities.push_back(bytes);
    }
  }
  std::ranges::stable_sort(capacities, {}, [&](int64_t bytes) { return std::abs(4 * bytes - 3 * tcm_bytes); });
  return capacities;
}

class PlanSearch {
 public:
  PlanSearch(const Job& job, Interval apart, bool keeps_constants)
      : job_(job), apart_(apart), keeps_constants_(keeps_constants), probes_(job), tiles_(job.optimisations) {}

  Plan run() {
    const std::vector<Cut> uncut = whole_layers(job_);
    const std::vector<Stage> stages = make_stages(job_, uncut);
    for (const int64_t capacity : capacities_to_try(job_.machine.tcm_bytes())) {
      if (tasks_ > kMostTasksToRehearse) break;
      const MemoryPlan layer_by_layer(job_, stages, keeps_constants_, capacity);
      const bool all_fits = std::ranges::count(layer_by_layer.wishes_granted(), false) == 0;
      if (all_fits && job_.machine.cores == 1 && !best_) return tile({uncut, stages, layer_by_layer});
      std::vector<Outlook> outlooks;
      for (int64_t cores = job_.machine.cores; cores > 0; --cores) {
        for (const double doubt : kDoubts) outlooks.push_back({cores, doubt});
      }
      const std::vector<Proposal> proposals = propose_stages(job_, layer_by_layer, probes_, apart_, outlooks);
      for (size_t at = 0; at < proposals.size(); ++at) {
        if (proposals[at].cycles <= kHopelessPrice * proposals[at % kDoubts.size()].cycles) offer(proposals[at].cuts, capacity);
      }
      offer(uncut, capacity);
      if (all_fits) break;
    }
    return std::move(best_->plan);
  }

 private:
  struct Rival {
    Plan plan;
    int64_t capacity;
    cost::Forecast forecast;

    double cycles_of(Interval layers) const {
      return std::accumulate(forecast.layers.begin() + layers.begin, forecast.layers.begin() + layers.end, 0.0);
    }
  };

  Plan tile(Plan plan) {
    plan.tilings = choose_tilings(job_, plan.stages, plan.memory, tiles_);
    return plan;
  }

  // Null for a plan that has been tried.
  std::unique_ptr<Rival> try_out(const std::vector<Cut>& cuts, int64_t capacity) {
    Shape outline;
    for (const Cut& cut : cuts) std::ranges::copy(cut.numbers(), std::back_inserter(outline));
    Tried& tried = tried_[outline];
    if (tasks_ > kMostTasksToRehearse || !tried.capacities.insert(capacity).second) return nullptr;
    std::vector<Stage> stages = make_stages(job_, cuts);
    MemoryPlan memory(job_, stages, keeps_constants_, capacity);
    if (!tried.layouts.insert(memory.wishes_granted()).second) return nullptr;
    auto rival = std::make_unique<Rival>(Rival{tile({cuts, std::move(stages), std::move(memory)}), capacity});
    Schedule schedule = rehearse(job_, rival->plan);
    rival->forecast = std::move(schedule.forecast);
    tasks_ += schedule.tasks_listed;
    if (getenv("HEXLANE_DEBUG")) fmt::print(stderr, "cap {} stages {} cores {} tasks {} forecast {:.0f}\n", capacity, cuts.size(), std::ranges::max(cuts, {}, &Cut::cores).cores, schedule.tasks_listed, rival->forecast.cycles);
    return rival;
  }

  // Between each two layers at which both plans begin a stage, the stages of the quicker.
  static std::optional<std::vector<Cut>> splice(const Rival& best, const Rival& other) {
    std::vector<Cut> cuts;
    double gain = 0;
    std::span<const Cut> own = best.plan.cuts;
    std::span<const Cut> others = other.plan.cuts;
    while (!own.empty()) {
      size_t own_count = 1;
      size_t other_count = 1;
      while (own[own_count - 1].layers.end != others[other_count - 1].layers.end)
        ++(own[own_count - 1].layers.end < others[other_count - 1].layers.end ? own_count : other_count);
      const Interval layers{own[0].layers.begin, own[own_count - 1].layers.end};
      const double saved = own[0].numbers() == others[0].numbers() ? 0 : best.cycles_of(layers) - other.cycles_of(layers);
      std::ranges::copy(saved > 0 ? others.first(other_count) : own.first(own_count), std::back_inserter(cuts));
      gain += std::max(0.0, saved);
      own = own.subspan(own_count);
      others = others.subspan(other_count);
    }
    if (gain < kLeastGainToSplice * best.forecast.cycles) return std::nullopt;
    return cuts;
  }

  void offer(const std::vector<Cut>& cuts, int64_t capacity) {
    std::unique_ptr<Rival> rival = try_out(cuts, capacity);
    if (!rival) return;
    if (!best_ || rival->forecast.cycles < best_->forecast.cycles) std::swap(best_, rival);
    const std::optional<std::vector<Cut>> spliced = rival ? splice(*best_, *rival) : std::nullopt;
    if (!spliced) return;
    rival = try_out(*spliced, std::max(best_->capacity, rival->capacity));
    if (rival && rival->forecast.cycles < best_->forecast.cycles) best_ = std::move(rival);
  }

  struct Tried {
    std::set<int64_t> capacities;
    std::set<std::vector<bool>> layouts;
  };

  const Job& job_;
  Interval apart_;
  bool keeps_constants_;
  StripeProbes probes_;
  TileSearch tiles_;
  std::map<Shape, Tried> tried_;
  std::unique_ptr<Rival> best_;
  int64_t tasks_ = 0;
};

}  // namespace

Plan find_best_plan(const Job& job, Interval apart, bool keeps_constants) {
  return PlanSearch(job, apart, keeps_constants).run();
}

}  // namespace hexlane::schedule

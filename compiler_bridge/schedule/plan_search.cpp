#include "compiler_bridge/schedule/plan_search.h"

#include <bit>
#include <cmath>

#include "compiler_bridge/schedule/stage_search.h"
#include "compiler_bridge/schedule/variations.h"

namespace hexlane::schedule {
namespace {

constexpr std::array kDoubts{0.35, 0.1, 0.7};
constexpr auto kShortStages = std::to_array<int64_t>({8, 16});
constexpr int64_t kCapacitiesInAnOctave = 4;
constexpr std::array kHopes{0.95, 0.95, 0.95, 1.0, 1.0, 1.0, 1.05, 1.1, 1.2, 2.0};  // From bold to wary.
constexpr size_t kOtherTilingsTried = 4;  // For each layer, or more where there are few.
constexpr size_t kTilingsTriedInAll = 128;
constexpr int64_t kLayersBetweenTrials = 3;

// These bound the time spent on plans that lose.
constexpr int64_t kMostTasksToRehearse = 600'000;
constexpr double kLeastGainToTry = 0.003;
constexpr double kBusyEnough = 0.985;
constexpr double kHopelessPrice = 1.2;

// For tensors, leaving an eighth to two thirds of TCM to tiles, and the likeliest first. They are steps of
// one ladder for all machines, so a larger TCM can lay tensors out just as a smaller one does.
Shape capacities_to_try(int64_t tcm_bytes) {
  Shape capacities;
  for (auto octave = static_cast<int64_t>(std::bit_floor<uint64_t>(tcm_bytes / 4)); octave < tcm_bytes;
       octave *= 2) {
    for (int64_t bytes = octave; bytes < 2 * octave; bytes += octave / kCapacitiesInAnOctave) {
      if (3 * bytes > tcm_bytes && 8 * bytes <= 7 * tcm_bytes) capacities.push_back(bytes);
    }
  }
  std::ranges::stable_sort(capacities, {},
                           [&](int64_t bytes) { return std::abs(4 * bytes - 3 * tcm_bytes); });
  return capacities;
}

// What a stretch of layers saves in one forecast over another.
double saving(const cost::Forecast& from, const cost::Forecast& to, Interval layers) {
  double cycles = 0;
  for (int64_t layer = std::max<int64_t>(0, layers.begin);
       layer < std::min(layers.end, std::ssize(from.layers)); ++layer)
    cycles += from.layers[layer] - to.layers[layer];
  return cycles;
}

}  // namespace

PlanSearch::PlanSearch(const Job& job, Interval apart, bool keeps_constants)
    : job_(job),
      apart_(apart),
      keeps_constants_(keeps_constants),
      capacities_(capacities_to_try(job.machine.tcm_bytes())),
      probes_(job),
      tiles_(job.optimisations),
      tasks_left_(kMostTasksToRehearse),
      all_fits_(offer_proposals(capacities_[0])) {
  // Large products may gain more from room for their tiles than from any tensor that stays.
  for (const int64_t capacity : {capacities_[0] / 2, capacities_[0] / 4, int64_t{0}}) {
    if (!all_fits_) offer(with_capacity(best_->plan.cuts, capacity));
  }
}

Plan PlanSearch::finish() {
  for (size_t at = 1; at < capacities_.size() && !all_fits_; ++at) offer_proposals(capacities_[at]);
  tasks_left_ = kMostTasksToRehearse / 2;
  if (best_->plan.memory.largest_spill() > 0 || best_->plan.cuts.size() < job_.layers.size() ||
      job_.machine.cores > 1) {
    try_variations();
    learn_from_forecasts();
    try_variations();
  }
  tasks_left_ = kMostTasksToRehearse / 2;
  for (size_t rank = 0;
       rank < std::max(kOtherTilingsTried, kTilingsTriedInAll / std::max<size_t>(1, job_.layers.size())) &&
       job_.optimisations.has(Optimisation::kTileSearch);
       ++rank) {
    for (int64_t first = 0; first < kLayersBetweenTrials; ++first) try_other_tilings(rank, first);
  }
  return std::move(best_->plan);
}

cost::Forecast PlanSearch::forecast_of(const Plan& plan) {
  Schedule schedule = rehearse(job_, plan);
  tasks_left_ -= schedule.tasks_listed;
  if (getenv("HEXLANE_DEBUG"))
    fmt::print(stderr, "cap {} stages {} cores {} tasks {} forecast {:.0f}\n", plan.memory.capacity(),
               plan.cuts.size(), std::ranges::max(plan.cuts, {}, &Cut::cores).cores, schedule.tasks_listed,
               schedule.forecast.cycles);
  return std::move(schedule.forecast);
}

// Tells whether everything fits this capacity with no stage cut.
bool PlanSearch::offer_proposals(int64_t capacity) {
  if (tasks_left_ < 0) return false;
  const std::vector<Cut> uncut = with_capacity(whole_layers(job_), capacity);
  const MemoryPlan layer_by_layer(job_, make_stages(job_, uncut), keeps_constants_);
  const bool all_fits = std::ranges::count(layer_by_layer.wishes_granted(), false) == 0;
  if (all_fits) offer(uncut);
  if (!all_fits || !is_busy_enough()) {
    std::vector<Outlook> outlooks;
    for (int64_t cores = job_.machine.cores; cores > 0; --cores) {
      for (const double doubt : kDoubts) outlooks.push_back({cores, doubt});
    }
    for (const int64_t longest : kShortStages) outlooks.push_back({job_.machine.cores, kDoubts[0], longest});
    const std::vector<Proposal> proposals = propose_stages(job_, layer_by_layer, probes_, apart_, outlooks);
    for (size_t at = 0; at < proposals.size(); ++at) {
      if (proposals[at].cycles <=
          kHopelessPrice * proposals[std::ranges::find(kDoubts, outlooks[at].doubt) - kDoubts.begin()].cycles)
        offer(with_capacity(proposals[at].cuts, capacity));
    }
  }
  offer(uncut);
  return all_fits;
}

// Whether something that no plan can share out is hardly ever idle.
bool PlanSearch::is_busy_enough() const {
  return (job_.machine.cores == 1 ? std::max(best_->forecast.busiest_worker, best_->forecast.dram)
                                  : best_->forecast.dram) > kBusyEnough * cycles();
}

void PlanSearch::try_variations() {
  for (double before = HUGE_VAL; cycles() < (1 - kLeastGainToTry) * before;) {
    before = cycles();
    for (const std::vector<Cut>& cuts : variations_of(job_, best_->plan.cuts)) offer(cuts);
  }
}

// Prices are corrected by the forecasts so far, and the stages that are then cheapest are rehearsed in turn.
void PlanSearch::learn_from_forecasts() {
  const int64_t capacity = std::max(best_->plan.memory.capacity(), capacities_[0]);
  const MemoryPlan layer_by_layer(job_, make_stages(job_, with_capacity(whole_layers(job_), capacity)),
                                  keeps_constants_);
  for (size_t round = 0; round < kHopes.size() && tasks_left_ > 0; ++round) {
    const std::array outlook{Outlook{
        .cores = job_.machine.cores, .doubt = kDoubts[round % kDoubts.size()], .hope = kHopes[round]}};
    std::vector<Cut> cuts = propose_stages(job_, layer_by_layer, probes_, apart_, outlook, times_)[0].cuts;
    for (Cut& cut : cuts)
      cut.capacity = std::ranges::upper_bound(best_->plan.cuts, cut.layers.begin, {}, [](const Cut& one) {
                       return one.layers.end;
                     })->capacity;
    offer(cuts);
  }
}

// Null for a plan that has been tried.
std::unique_ptr<PlanSearch::Rival> PlanSearch::try_out(const std::vector<Cut>& cuts) {
  const auto outline_of = [](const std::vector<Cut>& all) {
    Shape numbers;
    for (const Cut& cut : all) std::ranges::copy(cut.numbers(), std::back_inserter(numbers));
    return numbers;
  };
  if (tasks_left_ < 0 || !tried_.emplace(outline_of(cuts), std::vector<bool>{}).second) return nullptr;
  std::vector<Stage> stages = make_stages(job_, cuts);
  MemoryPlan memory(job_, stages, keeps_constants_);
  if (!tried_.emplace(outline_of(with_capacity(cuts, -1)), memory.wishes_granted()).second) return nullptr;
  auto rival = std::make_unique<Rival>(Rival{{cuts, std::move(stages), std::move(memory)}});
  Plan& plan = rival->plan;
  plan.tilings = choose_tilings(job_, plan.stages, plan.memory, tiles_);
  rival->forecast = forecast_of(plan);
  times_.note(cuts, rival->forecast);
  return rival;
}

// Between each two layers at which both plans begin a stage, the stages of the other if they are clearly
// quicker.
std::optional<std::vector<Cut>> PlanSearch::splice(const Rival& best, const Rival& other) {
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
    // Cycles that may only have moved to a neighbour count half.
    const double within =
        own[0].numbers() == others[0].numbers() ? 0 : saving(best.forecast, other.forecast, layers);
    const double saved = std::min(
        within, (within + saving(best.forecast, other.forecast, {layers.begin - 1, layers.end + 1})) / 2);
    std::ranges::copy(saved > 0 ? others.first(other_count) : own.first(own_count), std::back_inserter(cuts));
    gain += std::max(0.0, saved);
    own = own.subspan(own_count);
    others = others.subspan(other_count);
  }
  if (gain < kLeastGainToTry * best.forecast.cycles) return std::nullopt;
  return cuts;
}

void PlanSearch::offer(const std::vector<Cut>& cuts) {
  std::unique_ptr<Rival> rival = try_out(cuts);
  if (!rival) return;
  if (!best_ || rival->forecast.cycles < best_->forecast.cycles) std::swap(best_, rival);
  const std::optional<std::vector<Cut>> spliced = rival ? splice(*best_, *rival) : std::nullopt;
  rival = spliced ? try_out(*spliced) : nullptr;
  if (rival && rival->forecast.cycles < best_->forecast.cycles) best_ = std::move(rival);
}

// Layers far enough apart are tried at once, and each keeps its new tiling if the stretch round it gained.
void PlanSearch::try_other_tilings(size_t rank, int64_t first) {
  if (tasks_left_ < 0 || (is_busy_enough() && job_.layers.size() >= kOtherTilingsTried)) return;
  std::vector<ChosenTiling>& tilings = best_->plan.tilings;
  std::map<int64_t, Tiling> replaced;
  for (int64_t layer = first; layer < std::ssize(tilings); layer += kLayersBetweenTrials) {
    if (rank < tilings[layer].others.size())
      replaced[layer] = std::exchange(tilings[layer].tiling, *tilings[layer].others[rank]);
  }
  if (replaced.empty()) return;
  const cost::Forecast all_changed = forecast_of(best_->plan);
  const size_t changes = replaced.size();
  double gain = 0;
  std::map<int64_t, Tiling> losers;
  for (auto& [layer, old] : replaced) {
    const double saved = saving(best_->forecast, all_changed, {layer - 1, layer + kLayersBetweenTrials - 1});
    gain += std::max(0.0, saved);
    if (saved <= 0) losers[layer] = std::exchange(tilings[layer].tiling, old);
  }
  const bool is_mixed =
      !losers.empty() && losers.size() < changes && gain >= kLeastGainToTry * all_changed.cycles / 4;
  const cost::Forecast mixed = is_mixed ? forecast_of(best_->plan) : cost::Forecast{HUGE_VAL};
  if (mixed.cycles < std::min(all_changed.cycles, best_->forecast.cycles)) {
    best_->forecast = mixed;
  } else if (all_changed.cycles < best_->forecast.cycles) {
    best_->forecast = all_changed;
    for (auto& [layer, tiling] : losers) tilings[layer].tiling = std::move(tiling);
  } else {
    for (auto& [layer, old] : replaced) tilings[layer].tiling = std::move(old);
  }
}

}  // namespace hexlane::schedule

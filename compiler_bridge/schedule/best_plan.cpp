#include "compiler_bridge/schedule/best_plan.h"

#include <set>

#include "compiler_bridge/schedule/stage_search.h"

namespace hexlane::schedule {
namespace {

// Bounds the time spent on plans that lose.
constexpr size_t kMostTilesToTry = 400'000;

std::vector<int64_t> outline_of(std::span<const Stage> stages) {
  std::vector<int64_t> outline;
  for (const Stage& stage : stages)
    outline.insert(outline.end(), {stage.layers.end, stage.cores, std::ssize(stage.stripes)});
  return outline;
}

}  // namespace

Plan::Plan(const Job& job, std::vector<Stage> chosen, bool keeps_constants)
    : stages(std::move(chosen)),
      memory(job, stages, keeps_constants),
      whole(make_schedule(job, stages, memory, {0, std::ssize(job.layers)}, outlook)) {}

std::unique_ptr<Plan> find_best_plan(const Job& job, Interval apart, bool keeps_constants) {
  const Machine& machine = job.machine;
  std::unique_ptr<Plan> best;
  std::set<std::vector<int64_t>> seen;
  size_t tiles_tried = 0;
  const auto offer = [&](std::vector<Stage> stages) {
    if (!seen.insert(outline_of(stages)).second) return;
    auto plan = std::make_unique<Plan>(job, std::move(stages), keeps_constants);
    tiles_tried += plan->whole.taps.size();
    if (!best || plan->whole.forecast_cycles < best->whole.forecast_cycles) best = std::move(plan);
  };
  const auto search = [&](Allowance allowance) {
    if (tiles_tried < kMostTilesToTry) offer(choose_stages(job, apart, allowance));
  };
  search({machine.cores, machine.tcm_bytes()});
  if (machine.cores > 1 || best->memory.largest_spill() > 0 || best->stages.size() < job.layers.size()) {
    for (int64_t cores = machine.cores; cores > 0; cores /= 2) {
      if (cores < machine.cores) search({cores, machine.tcm_bytes()});
      search({cores, machine.tcm_bytes() / 2});
    }
    if (tiles_tried < kMostTilesToTry) offer(whole_layers(job));
  }
  if (tiles_tried >= kMostTilesToTry) return best;
  Schedule wary = make_schedule(job, best->stages, best->memory, {0, std::ssize(job.layers)}, Outlook::kWary);
  if (wary.forecast_cycles < best->whole.forecast_cycles) {
    best->whole = std::move(wary);
    best->outlook = Outlook::kWary;
  }
  return best;
}

}  // namespace hexlane::schedule

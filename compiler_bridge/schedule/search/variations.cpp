#include "compiler_bridge/schedule/search/variations.h"

namespace hexlane::schedule {
namespace {

struct Variation {
  int64_t cores = 0;  // These two are steps up or down.
  int64_t turns = 0;
  bool other_halos = false;
};

constexpr auto kVariations = std::to_array<Variation>(
    {{.turns = -1}, {.cores = 1}, {.cores = -1}, {.turns = 1}, {.cores = 2}, {.other_halos = true}});

Cut vary(const Job& job, const Cut& cut, Variation variation) {
  const int64_t cores = std::clamp<int64_t>(cut.cores + variation.cores, 1, job.machine.cores);
  if (cut.columns > 0) {
    std::vector<Cut> others = with_capacity(find_column_cuts(job, cut.layers.begin, cores), cut.capacity);
    return cores == cut.cores || others.empty() ? cut : std::ranges::max(others, {}, &Cut::cores);
  }
  const int64_t before = ceil_div(cut.stripes, cut.cores);
  int64_t turns = before;
  // Fewer cores need more turns, for windows of the same size.
  if (before > 1) turns = std::max<int64_t>(2, ceil_div(cut.stripes, cores));
  if (variation.turns < 0) turns = std::max<int64_t>(1, before - ceil_div(before, 4));
  const bool may_take_turns = before > 1 || (job.optimisations.has(Optimisation::kDepthFirst) &&
                                             job.optimisations.has(Optimisation::kAttention));
  if (variation.turns > 0 && may_take_turns) turns = before + ceil_div(before, 3);
  Cut varied = cut;
  varied.cores = cores;
  varied.stripes = turns * cores;
  varied.keeps_halos = turns > 1 && cut.keeps_halos != variation.other_halos;
  return cut.stripes > 1 && varied.stripes > 1 ? varied : cut;
}

}  // namespace

std::vector<std::vector<Cut>> variations_of(const Job& job, const std::vector<Cut>& cuts) {
  std::vector<std::vector<Cut>> plans;
  for (const Variation variation : kVariations) {
    for (Cut& cut : plans.emplace_back(cuts)) cut = vary(job, cut, variation);
  }
  return plans;
}

}  // namespace hexlane::schedule

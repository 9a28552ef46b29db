#include "compiler_bridge/schedule/search/stage_lessons.h"

#include <cmath>
#include <numeric>

namespace hexlane::schedule {

void StageTimes::note(std::span<const Cut> cuts, const cost::Forecast& forecast) {
  for (Cut cut : cuts) {
    cut.capacity = 0;
    const double cycles = std::accumulate(forecast.layers.begin() + cut.layers.begin,
                                          forecast.layers.begin() + cut.layers.end, 0.0);
    double& least = least_.try_emplace(cut.numbers(), cut, cycles).first->second.second;
    least = std::min(least, cycles);
  }
}

StageLessons::StageLessons(const StageTimes& times, StageCosts& costs, double doubt, double hope,
                           size_t layers)
    : hope_(hope), by_layer_(layers), least_(layers, HUGE_VAL) {
  for (const auto& [numbers, timed] : times.all()) {
    const auto& [cut, cycles] = timed;
    const double priced = costs.of(cut).with_doubt(doubt);
    if (priced == HUGE_VAL) continue;
    for (int64_t layer = cut.layers.begin; layer < cut.layers.end; ++layer) {
      by_layer_[layer][manner_of(cut)].push_back({cut.layers, cycles / priced});
      if (cut.layers.size() > 1) least_[layer] = std::min(least_[layer], cycles / priced);
    }
  }
}

double StageLessons::factor(const Cut& cut) const {
  const int64_t middle = std::midpoint(cut.layers.begin, cut.layers.end - 1);
  const double hoped = least_[middle] == HUGE_VAL ? 1 : hope_ * least_[middle];
  const auto lessons = by_layer_[middle].find(manner_of(cut));
  if (lessons == by_layer_[middle].end()) return hoped;
  double likeness = 0;
  double taught = hoped;
  for (const auto& [layers, factor] : lessons->second) {
    const int64_t in_common = std::min(layers.end, cut.layers.end) - std::max(layers.begin, cut.layers.begin);
    const double share =
        static_cast<double>(in_common) / static_cast<double>(hull(layers, cut.layers).size());
    if (share <= likeness) continue;
    likeness = share;
    taught = factor;
  }
  return std::lerp(hoped, taught, likeness);
}

}  // namespace hexlane::schedule

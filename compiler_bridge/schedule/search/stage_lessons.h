#pragma once

#include "compiler_bridge/cost/forecast.h"
#include "compiler_bridge/schedule/search/stage_costs.h"

namespace hexlane::schedule {

// What the stages of rehearsed plans took, by their forecasts.
class StageTimes {
 public:
  void note(std::span<const Cut> cuts, const cost::Forecast& forecast);
  const std::map<Shape, std::pair<Cut, double>>& all() const { return least_; }

 private:
  std::map<Shape, std::pair<Cut, double>> least_;
};

// Corrects the prices of those stages to what they took, and the prices of others as far as they are like
// them.
class StageLessons {
 public:
  // A stage that is like none gets the best factor of any round it, times `hope`.
  StageLessons(const StageTimes& times, StageCosts& costs, double doubt, double hope, size_t layers);

  double factor(const Cut& cut) const;

 private:
  struct Lesson {
    Interval layers;
    double factor;
  };

  using Manner = std::tuple<int64_t, int64_t, bool, int64_t>;
  static Manner manner_of(const Cut& cut) { return {cut.stripes, cut.cores, cut.keeps_halos, cut.columns}; }

  double hope_;
  std::vector<std::map<Manner, std::vector<Lesson>>> by_layer_;
  std::vector<double> least_;  // Of the cut stages that each layer was in.
};

}  // namespace hexlane::schedule

// The cheapest way to reach each layer, by dynamic programming over the last stage before it.

#include "compiler_bridge/schedule/stage_search.h"

#include <cmath>
#include <set>

#include "compiler_bridge/schedule/stage_costs.h"

namespace hexlane::schedule {
namespace {

constexpr int64_t kLongestStage = 48;
constexpr int64_t kMostStripes = 4096;
constexpr int64_t kLargestTensorsInAStripe = 8;

struct Cut {
  int64_t stripes = 1;
  int64_t cores = 1;
};

std::set<int64_t> core_counts(int64_t cores) {
  std::set<int64_t> counts;
  for (int64_t count = cores; count > 1; count /= 2) counts.insert(count);
  for (int64_t count = 2; count < cores; count *= 2) counts.insert(count);
  return counts;
}

// Enough stripes for several of the largest spilled tensor to fit, and no more.
std::vector<Cut> cuts_to_try(const MemoryPlan& plan, int64_t most_cores) {
  const int64_t most_needed = std::min(kMostStripes, ceil_div(kLargestTensorsInAStripe * plan.largest_spill(),
                                                              std::max<int64_t>(1, plan.capacity())));
  std::set<int64_t> counts = core_counts(most_cores);
  counts.insert(1);
  std::vector<Cut> cuts;
  for (const int64_t cores : counts) {
    if (cores > 1) cuts.push_back({cores, cores});
    for (int64_t turns = 2; turns * cores <= most_needed; turns *= 2) {
      cuts.push_back({turns * cores, cores});
      cuts.push_back({turns * 3 / 2 * cores, cores});
    }
  }
  return cuts;
}

class StageSearch {
 public:
  StageSearch(const Job& job, const MemoryPlan& plan, Interval apart, int64_t cores)
      : job_(job),
        costs_(job, plan),
        cores_(cores),
        cuts_(cuts_to_try(plan, cores)),
        apart_(apart),
        best_(job.layers.size() + 1) {
    best_[0][0].cycles = best_[0][1].cycles = 0;
  }

  std::vector<Stage> run() {
    for (int64_t end = 1; end < std::ssize(best_); ++end) offer_stages_before(end);
    std::vector<Stage> stages;
    bool is_shared = best_.back()[1].cycles < best_.back()[0].cycles;
    for (int64_t end = std::ssize(best_) - 1; end > 0;) {
      const Route& route = best_[end][is_shared ? 1 : 0];
      if (route.columns) {
        stages.push_back(cut_by_columns(job_, route.begin, *route.columns));
      } else if (route.cut.stripes > 1) {
        stages.push_back(cut_by_rows(job_, {route.begin, end}, route.cut.stripes, route.cut.cores));
      } else {
        stages.push_back(whole_layer(job_, route.begin));
      }
      end = route.begin;
      is_shared = route.follows_shared;
    }
    std::ranges::reverse(stages);
    return stages;
  }

 private:
  // The last stage of a way through the layers.
  struct Route {
    int64_t begin = 0;
    Cut cut;
    std::optional<ColumnCut> columns;
    double cycles = HUGE_VAL;     // Of all stages up to its end.
    bool follows_shared = false;  // The stage before it runs on several cores.
  };

  void offer(int64_t end, Route route) {
    const bool is_shared = route.cut.cores > 1;
    const double own_cycles = route.cycles;
    for (const bool follows_shared : {false, true}) {
      route.follows_shared = follows_shared;
      route.cycles = best_[route.begin][follows_shared ? 1 : 0].cycles + own_cycles +
                     (follows_shared == is_shared ? 0 : costs_.handover(route.begin));
      if (Route& best = best_[end][is_shared ? 1 : 0]; route.cycles < best.cycles) best = route;
    }
  }

  bool may_take_turns(Interval layers) const {
    const bool has_softmax = std::ranges::any_of(
        std::span(job_.layers).subspan(layers.begin, layers.size()),
        [](const auto& layer) { return std::holds_alternative<graph::Softmax>(layer.node.op); });
    return layers.size() > 1 &&
           job_.optimisations.has(has_softmax ? Optimisation::kAttention : Optimisation::kDepthFirst);
  }

  void offer_stages_before(int64_t end) {
    const int64_t last = end - 1;
    offer(end, {.begin = last, .cycles = costs_.whole(last)});
    for (const int64_t cores : core_counts(cores_)) {
      for (const ColumnCut columns : find_column_cuts(job_.kernel(last), cores))
        offer(end, {last, {cores, cores}, columns, costs_.by_columns(last, columns)});
    }
    int64_t longest = std::min(end, kLongestStage);
    for (const int64_t edge : {apart_.begin, apart_.end}) {
      if (edge < end) longest = std::min(longest, end - edge);
    }
    for (const Cut& cut : cuts_) {
      int64_t begin = end;
      for (const double cycles : costs_.by_rows(end, longest, cut.stripes, cut.cores)) {
        --begin;
        if (cut.stripes == cut.cores || may_take_turns({begin, end}))
          offer(end, {.begin = begin, .cut = cut, .cycles = cycles});
      }
    }
  }

  const Job& job_;
  StageCosts costs_;
  int64_t cores_;
  std::vector<Cut> cuts_;
  Interval apart_;
  std::vector<std::array<Route, 2>> best_;  // For each end: with the last stage on one core, and on several.
};

}  // namespace

std::vector<Stage> choose_stages(const Job& job, Interval apart, Allowance allowance) {
  const MemoryPlan plan(job, allowance.tcm_bytes);
  if (plan.largest_spill() == 0 && allowance.cores == 1) return whole_layers(job);
  return StageSearch(job, plan, apart, allowance.cores).run();
}

}  // namespace hexlane::schedule

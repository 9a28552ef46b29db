#pragma once

#include "sim/fit/solver.h"

namespace hexlane::sim::fit {

// What a fit has found. All latencies are those of simulated runs.
struct Findings {
  Point point;
  int steps = 0;                     // Those that were tried.
  std::optional<Solution> solution;  // These two are missing if no step was allowed.
  Eigen::MatrixXd slopes;
  std::vector<Point> without_family;
  std::vector<Point> without_config;  // Only if there are several.
  Eigen::ArrayXd start_ms;
  Eigen::ArrayXd fitted_ms;  // Empty if the runs were spared.
  Eigen::ArrayXd held_out_ms;
};

Findings search(const Measurements& data, const Numbers& numbers, const Timer& timer,
                const FitOptions& options);

}  // namespace hexlane::sim::fit

#pragma once

#include "sim/fit/response.h"

namespace hexlane::sim::fit {

struct Solution {
  Point point;
  std::vector<bool> is_held;  // At its start, since the data cannot determine it.
  Point deviations;           // Of the positions, if all were free.
  double noise = 0;           // The typical error of a row, as a share.
};

// Fits the numbers to some of the rows, on a Response.
class Solver {
 public:
  using RowFilter = std::function<bool(const Measurement&)>;

  Solver(const Measurements& data, const Numbers& numbers, const RowFilter& takes);

  // No position ends further than `reach` from `centre`, unless it is held.
  Solution solve(const Response& response, const Point& centre, double reach) const;

  // How unlikely the point is, given these latencies there: the negative logarithm, but for a constant.
  double cost(const Point& point, const Eigen::ArrayXd& latencies_ms, double noise) const;

 private:
  class Attempt;

  double cost_of_sizes(const Point& point, const Eigen::ArrayXd& latencies_ms, double noise,
                       double corner) const;
  Solution settle(Attempt attempt, const Point& centre) const;
  std::vector<bool> hold_undetermined(Attempt& attempt) const;
  void round_whole_numbers(Attempt& attempt, const Point& centre) const;

  const Numbers& numbers_;
  bool has_few_rows_;
  Eigen::ArrayXd measured_ms_;
  Eigen::ArrayXd weights_;  // 0 for a row that is left out, and 1 on average for the others.
};

}  // namespace hexlane::sim::fit

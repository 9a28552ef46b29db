#pragma once

#include <set>

#include "sim/fit/timer.h"

namespace hexlane::sim::fit {

// How each row's latency follows the numbers near one point, so that a fit can be solved without runs.
//
// A number has a cost, which is itself or, for a rate, its reciprocal. Each row's work is made of shares that
// follow those costs. What the probes show beyond that is kept as a slope to either side.
class Response {
 public:
  // Compiles the rows with each number changed in turn. `timings` are those at `point`, with their run_ms.
  // What `earlier` found to have no effect at all is not tried again.
  Response(const Measurements& data, const Numbers& numbers, const Timer& timer, const Point& point,
           const std::vector<Timing>& timings, const Response* earlier);

  Eigen::ArrayXd latencies_ms(const Point& point) const;

  // Of the logarithm of each row's latency, by each position, over this distance to either side.
  Eigen::MatrixXd slopes(const Point& point, double distance) const;

  // Keeps the slopes, and passes through these timings.
  void correct(const Point& point, const std::vector<Timing>& timings);

  const Point& origin() const { return origin_; }

  // Whether the row's config ran with the number changed in that direction, if that was tried.
  bool can_move(Eigen::Index number, int direction) const { return !blocked_.contains({number, direction}); }

 private:
  struct Probe;

  std::pair<Eigen::Index, size_t> probed_for(Eigen::Index at, size_t row, size_t stand_in) const;
  std::vector<Probe> plan_probes(const Response* earlier) const;
  Eigen::ArrayXd measure_shares(Eigen::Index number, const std::vector<Probe>& probes);
  void divide_work(const Eigen::MatrixXd& shares);
  void take_slopes(Eigen::Index number, const std::vector<Probe>& probes);

  // Both give the logarithm of the factor on each row's work; the first, only that which its shares explain.
  Eigen::ArrayXd growth_of_shares(const Point& moves) const;
  Eigen::ArrayXd growth(const Point& point) const;

  const Measurements* data_;
  const Numbers* numbers_;
  Point origin_;
  double overlap_;  // Shares add up as in a norm of this order: 1 for a sum, and more towards their maximum.
  Eigen::ArrayXd work_ms_;
  Eigen::ArrayXd launch_ms_;
  Point powers_;  // 1, or -1 for a rate.

  // The matrices are rows by numbers, and a row's shares add up to 1.
  Eigen::MatrixXd timed_shares_;    // Those that do not follow the clock,
  Eigen::MatrixXd clocked_shares_;  // and those that do.
  Eigen::ArrayXd matrix_shares_;    // The matrix unit's numbers multiply one another, so they have one share,
  Eigen::MatrixXd matrix_powers_;   // with a power for each.
  Eigen::ArrayXd other_clocked_shares_;
  Eigen::ArrayXd fixed_shares_;
  Eigen::MatrixXd slopes_above_;
  Eigen::MatrixXd slopes_below_;
  Eigen::MatrixXd clocks_;    // 1 where the number is the row's clock,
  Eigen::MatrixXd launches_;  // or its launch,
  Eigen::MatrixXd effects_;   // or has any effect on its work.
  std::set<std::pair<Eigen::Index, int>> blocked_;
};

// With so few rows, compiling is cheap and no error averages out.
inline constexpr int64_t kFewRows = 40;
inline bool has_few_rows(const Measurements& data) { return std::ssize(data.rows) <= kFewRows; }

}  // namespace hexlane::sim::fit

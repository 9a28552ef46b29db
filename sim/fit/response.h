#pragma once

#include <set>

#include "sim/fit/timer.h"

namespace hexlane::sim::fit {

// How each row's latency follows the numbers near one point, so that a fit can be solved without runs.
//
// A number has a cost, which is itself or, for a rate, its reciprocal. Latency is linear in each cost, with
// one slope for a rise and another for a fall, since what does not limit a network may come to.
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
  void take_slopes(Eigen::Index number, const std::vector<Probe>& probes);
  Eigen::ArrayXd growth(const Point& point) const;

  const Measurements* data_;
  const Numbers* numbers_;
  Point origin_;
  Eigen::ArrayXd work_ms_;
  Eigen::ArrayXd launch_ms_;
  Eigen::ArrayXd powers_;     // For each number: 1, or -1 for a rate.
  Eigen::ArrayXd in_cycles_;  // 1 if its cost is in cycles, and so follows the clock.
  Eigen::MatrixXd rises_;     // Rows by numbers: the share of the work that follows the cost.
  Eigen::MatrixXd falls_;
  Eigen::MatrixXd clocks_;    // 1 where the number is the row's clock,
  Eigen::MatrixXd launches_;  // or its launch.
  std::set<std::pair<Eigen::Index, int>> blocked_;
};

// With so few rows, compiling is cheap and no error averages out.
inline constexpr int64_t kFewRows = 40;
inline bool has_few_rows(const Measurements& data) { return std::ssize(data.rows) <= kFewRows; }

}  // namespace hexlane::sim::fit

#include "sim/fit/search.h"

#include <fmt/core.h>

#include <algorithm>

namespace hexlane::sim::fit {
namespace {

constexpr double kFullReach = 0.9;   // Of one step: a factor of 2.5, a little more than the probes.
constexpr double kReachOfAFold = 4;  // So wide that the rows left out do not hold it near their own answer.
constexpr double kFarMove = 0.3;
constexpr double kMostMiss = 0.5;  // Of the Response's predictions, as a share of the noise.

// What a step must promise, in the Solver's cost for each row, which is about 1. More is asked if it means
// that many rows are simulated once more.
constexpr double kLeastGain = 0.01;
constexpr double kLeastGainAfterRuns = 0.1;
constexpr double kReportedSlopeDistance = 0.1;

Eigen::ArrayXd latencies_of(const std::vector<Timing>& timings) {
  Eigen::ArrayXd latencies(timings.size());
  std::ranges::transform(timings, latencies.begin(),
                         [](const Timing& one) { return one.launch_ms + one.run_ms; });
  return latencies;
}

// Takes steps that are solved on a Response, and keeps those that the compiler bears out.
class Descent {
 public:
  Descent(const Measurements& data, const Numbers& numbers, const Timer& timer, std::vector<Timing> start)
      : data_(data),
        numbers_(numbers),
        timer_(timer),
        solver_(data, numbers, [](const Measurement&) { return true; }),
        point_(given_point(numbers)),
        timings_(std::move(start)),
        response_(data, numbers, timer, point_, timings_, nullptr) {}

  // False if no step is worth trying.
  bool step(int number, double least_gain) {
    const Solution solution = solver_.solve(response_, point_, reach_);
    const Point& next = solution.point;
    const Eigen::ArrayXd expected = response_.latencies_ms(next);
    const double before = solver_.cost(point_, latencies_of(timings_), solution.noise);
    const bool returns_one = (next == 0 && point_ != 0).any();
    const double gain =
        (before - solver_.cost(next, expected, solution.noise)) / static_cast<double>(expected.size());
    if (gain <= (returns_one && has_few_rows(data_) ? 0 : least_gain)) return false;

    const std::optional<std::vector<Timing>> checked = check(next, fmt::format("step {}", number));
    const bool has_missed =
        checked && (latencies_of(*checked) / expected).log().abs().mean() > kMostMiss * solution.noise;
    if (checked && solver_.cost(next, latencies_of(*checked), solution.noise) < before) {
      point_ = next;
      timings_ = *checked;
      reach_ = std::min(2 * reach_, kFullReach);
      response_.correct(point_, timings_);
    } else {
      reach_ = std::min(reach_, distance(next, point_)) / 2;
    }
    const double moved = distance(point_, response_.origin());
    if (has_few_rows(data_) ? moved > kFarMove || (has_missed && moved > kFarMove / 2)
                            : moved > kFarMove && has_missed)
      response_ = Response(data_, numbers_, timer_, point_, timings_, &response_);
    return true;
  }

  void take_runs(const std::vector<Timing>& timings) {
    timings_ = timings;
    response_.correct(point_, timings);
  }

  Solution solve(const Solver::RowFilter& takes) const {
    return Solver(data_, numbers_, takes)
        .solve(response_, point_, has_few_rows(data_) ? kFullReach : kReachOfAFold);
  }

  const Point& point() const { return point_; }
  const Response& response() const { return response_; }

 private:
  // The launch does not count, since its effect is known exactly.
  double distance(const Point& from, const Point& to) const {
    double most = 0;
    for (Eigen::Index at = 0; at < from.size(); ++at) {
      if (numbers_[at].key->name != kLaunchKey) most = std::max(most, std::abs(to[at] - from[at]));
    }
    return most;
  }

  // Many rows are only compiled, and keep their last ratio of cycles to the estimate.
  std::optional<std::vector<Timing>> check(const Point& point, const std::string& stage) const {
    const Effort effort = has_few_rows(data_) ? Effort::kSimulate : Effort::kCompile;
    std::vector<Timing> timings = timer_.time(trials_at(data_, numbers_, point), effort, stage);
    for (size_t row = 0; row < timings.size(); ++row) {
      if (!timings[row].failure.empty()) return std::nullopt;
      if (effort == Effort::kCompile)
        timings[row].run_ms = timings[row].estimated_ms * timings_[row].run_ms / timings_[row].estimated_ms;
    }
    return timings;
  }

  const Measurements& data_;
  const Numbers& numbers_;
  const Timer& timer_;
  Solver solver_;
  Point point_;
  std::vector<Timing> timings_;
  Response response_;
  double reach_ = kFullReach;
};

}  // namespace

Findings search(const Measurements& data, const Numbers& numbers, const Timer& timer,
                const FitOptions& options) {
  Findings found{.point = given_point(numbers)};
  const std::vector<Timing> start = timer.simulate(trials_at(data, numbers, found.point), "before the fit");
  found.start_ms = latencies_of(start);
  if (options.steps == 0 || numbers.empty()) {
    found.without_family.assign(data.families.size(), found.point);
    found.fitted_ms = found.held_out_ms = found.start_ms;
    return found;
  }
  Descent descent(data, numbers, timer, start);
  const auto takes_step = [&](double least_gain) {
    const bool is_taken = found.steps < options.steps && descent.step(found.steps + 1, least_gain);
    found.steps += is_taken ? 1 : 0;
    return is_taken;
  };
  while (takes_step(kLeastGain)) {
  }
  // The runs may show that the compiler's estimates have led it astray.
  for (bool simulates = !options.held_out_only; simulates; simulates = takes_step(kLeastGainAfterRuns)) {
    const std::vector<Timing> fitted =
        timer.simulate(trials_at(data, numbers, descent.point()), "after the fit");
    found.fitted_ms = latencies_of(fitted);
    descent.take_runs(fitted);
  }
  found.point = descent.point();
  found.solution = descent.solve([](const Measurement&) { return true; });
  found.slopes = descent.response().slopes(found.point, kReportedSlopeDistance);

  for (size_t family = 0; family < data.families.size(); ++family)
    found.without_family.push_back(
        descent.solve([&](const Measurement& row) { return row.family != family; }).point);
  for (size_t config = 0; config < data.configs.size() && data.configs.size() > 1; ++config)
    found.without_config.push_back(
        descent.solve([&](const Measurement& row) { return row.config != config; }).point);
  std::vector<Trial> held_out;
  held_out.reserve(data.rows.size());
  for (const Measurement& row : data.rows)
    held_out.push_back(
        {held_out.size(), settings_at(data, numbers, found.without_family[row.family], row.config)});
  found.held_out_ms = latencies_of(timer.simulate(held_out, "with each left out"));
  return found;
}

}  // namespace hexlane::sim::fit

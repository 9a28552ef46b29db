#include "sim/fit/solver.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "isa/support/interruption.h"

namespace hexlane::sim::fit {
namespace {

// An error costs its absolute size, in units of the noise, with the corner at zero rounded off.
constexpr double kErrorCorner = 0.03;
constexpr double kLeastNoise = 0.02;  // Plans alone scatter this much.

// So does a number's move from its start, which lets one number explain what several could share.
constexpr double kUsualMove = 0.8;
constexpr double kMoveCorner = 0.03;
constexpr double kWideCorner = 1;  // For a first descent, in which no number should stick at its start.
constexpr double kCostOfMoving = 0.5;

// By the bits that a whole number needs: hardware has 16 of a thing more often than 12, and 12 than 11.
constexpr std::array kCostsOfOddSizes{0.0, 0.2, 0.8};

constexpr double kMostDeviation = 0.15;  // Beyond this, a number only moves if the fit needs it to.
constexpr double kSlopeDistance = 0.02;
constexpr double kDeviationDistance = 0.2;

constexpr int kMostIterations = 40;
constexpr double kLeastImprovement = 1e-3;
constexpr double kFirstDamping = 1e-3;
constexpr double kMostDamping = 1e3;

Eigen::ArrayXd rounded_size(const Eigen::ArrayXd& values, double corner) {
  return (values.square() + corner * corner).sqrt();
}

double cost_of_choices(const Numbers& numbers, const Point& point) {
  double cost = 0;
  for (Eigen::Index at = 0; at < point.size(); ++at) {
    if (point[at] == 0) continue;
    cost += kCostOfMoving + numbers[at].reluctance;
    if (!numbers[at].is_whole()) continue;
    const auto size = static_cast<uint64_t>(std::max(1.0, numbers[at].value_at(point[at])));
    const size_t further_bits = std::bit_width(size) - std::countr_zero(size) - 1;
    cost += kCostsOfOddSizes[std::min(further_bits, kCostsOfOddSizes.size() - 1)];
  }
  return cost;
}

}  // namespace

// A point, with the box that it may move in. A number is fixed where the box has no width.
class Solver::Attempt {
 public:
  Attempt(const Solver& solver, const Response& response, const Point& centre, double reach)
      : solver_(&solver), response_(&response), lows_(centre - reach), highs_(centre + reach) {
    for (Eigen::Index at = 0; at < centre.size(); ++at) {
      const Number& number = solver.numbers_[at];
      const double origin = response.origin()[at];
      lows_[at] = std::max(lows_[at], response.can_move(at, -1) ? number.position_of(number.low) : origin);
      highs_[at] = std::min(highs_[at], response.can_move(at, 1) ? number.position_of(number.high) : origin);
    }
    // A number whose share is small hardly feels the rows, so among many it could stick at its guess.
    point_ = solver.has_few_rows_ ? lows_.max(0).min(highs_).eval() : lows_.max(centre).min(highs_).eval();
    for (const double corner : {kWideCorner, kMoveCorner}) {
      descend(corner);
      estimate_noise();
    }
    descend(kMoveCorner);
  }

  const Point& point() const { return point_; }
  double noise() const { return noise_; }
  bool is_free(Eigen::Index at) const { return lows_[at] < highs_[at]; }
  bool allows(Eigen::Index at, double position) const {
    return position >= lows_[at] && position <= highs_[at];
  }
  double cost() const { return cost_at(point_, kMoveCorner); }

  // The best that the others can do then.
  Attempt with(Eigen::Index at, double position) const {
    Attempt other = *this;
    other.point_[at] = other.lows_[at] = other.highs_[at] = position;
    if (std::abs(position - point_[at]) > kLeastImprovement) other.descend(kMoveCorner);
    return other;
  }

  // With the numbers that are fixed taken as known, but for those that it `frees`.
  Point deviations(const std::function<bool(Eigen::Index)>& frees = nullptr) const {
    Eigen::MatrixXd slopes = response_->slopes(point_, kDeviationDistance);
    for (Eigen::Index at = 0; at < point_.size(); ++at) {
      if (!is_free(at) && !(frees && frees(at))) slopes.col(at).setZero();
    }
    const double variance = noise_ * noise_ * std::numbers::pi / 2;  // As for a normal distribution.
    Eigen::MatrixXd information =
        slopes.transpose() * (solver_->weights_ / variance).matrix().asDiagonal() * slopes;
    information.diagonal().array() += 1 / kVarianceOfMoves;
    return information.ldlt()
        .solve(Eigen::MatrixXd::Identity(point_.size(), point_.size()))
        .diagonal()
        .cwiseSqrt();
  }

  Point deviations_of_all() const {
    return deviations([](Eigen::Index) { return true; });
  }

 private:
  static constexpr double kVarianceOfMoves = kUsualMove * kUsualMove;

  Eigen::ArrayXd errors_at(const Point& point) const {
    return (response_->latencies_ms(point) / solver_->measured_ms_).log();
  }

  double cost_at(const Point& point, double corner) const {
    return solver_->cost_of_sizes(point, response_->latencies_ms(point), noise_, corner);
  }

  // The errors that are left understate it, by as much as the numbers have absorbed.
  void estimate_noise() {
    const double rows = solver_->weights_.sum();
    const double absorbed = (1 - deviations_of_all().square() / kVarianceOfMoves).sum();
    const double sum = (solver_->weights_ * errors_at(point_).abs()).sum();
    noise_ = std::max(kLeastNoise, sum / std::sqrt(std::max(rows * (rows - absorbed), 1.0)));
  }

  // Damped Gauss-Newton, with each absolute size standing as a weighted square.
  void descend(double corner) {
    double damping = kFirstDamping;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      Interruptible::poll();
      const Eigen::ArrayXd errors = errors_at(point_);
      const Eigen::ArrayXd weights = solver_->weights_ / (noise_ * rounded_size(errors, kErrorCorner));
      const Point pulls = 1 / (kUsualMove * rounded_size(point_, corner));
      Eigen::MatrixXd slopes = response_->slopes(point_, kSlopeDistance);
      Point gradient = (slopes.transpose() * (weights * errors).matrix()).array() + pulls * point_;
      for (Eigen::Index at = 0; at < point_.size(); ++at) {
        if (gradient[at] > 0 ? point_[at] > lows_[at] : point_[at] < highs_[at]) continue;
        gradient[at] = 0;
        slopes.col(at).setZero();
      }
      Eigen::MatrixXd curvature = slopes.transpose() * weights.matrix().asDiagonal() * slopes;
      curvature.diagonal() += pulls.matrix();
      const double before = cost_at(point_, corner);
      for (;; damping *= 10) {
        if (damping > kMostDamping) return;
        Eigen::MatrixXd damped = curvature;
        damped.diagonal() *= 1 + damping;
        const Point next = (point_ - damped.ldlt().solve(gradient.matrix()).array()).max(lows_).min(highs_);
        if (!(cost_at(next, corner) < before)) continue;
        point_ = next;
        break;
      }
      damping /= 10;
      if (before - cost_at(point_, corner) < kLeastImprovement) return;
    }
  }

  const Solver* solver_;
  const Response* response_;
  Point lows_;
  Point highs_;
  Point point_;
  double noise_ = kLeastNoise;
};

Solver::Solver(const Measurements& data, const Numbers& numbers, const RowFilter& takes)
    : numbers_(numbers),
      has_few_rows_(has_few_rows(data)),
      measured_ms_(data.rows.size()),
      weights_(data.rows.size()) {
  std::set<size_t> models;
  for (Eigen::Index at = 0; at < weights_.size(); ++at) {
    measured_ms_[at] = data.rows[at].latency_ms;
    weights_[at] = takes(data.rows[at]) ? data.rows[at].weight : 0;
    if (weights_[at] > 0) models.insert(data.rows[at].model);
  }
  // A model errs much alike on every config, so n rows of it count as the root of n.
  const auto rows = static_cast<double>((weights_ > 0).count());
  if (rows > 0) weights_ *= std::sqrt(rows * static_cast<double>(models.size())) / weights_.sum();
}

double Solver::cost_of_sizes(const Point& point, const Eigen::ArrayXd& latencies_ms, double noise,
                             double corner) const {
  return (weights_ * rounded_size((latencies_ms / measured_ms_).log(), kErrorCorner)).sum() / noise +
         rounded_size(point, corner).sum() / kUsualMove;
}

double Solver::cost(const Point& point, const Eigen::ArrayXd& latencies_ms, double noise) const {
  return cost_of_sizes(point, latencies_ms, noise, kMoveCorner) + cost_of_choices(numbers_, point);
}

// One at a time, since holding one of two numbers with the same effect determines the other.
std::vector<bool> Solver::hold_undetermined(Attempt& attempt) const {
  std::vector<Eigen::Index> untried(numbers_.size());
  std::iota(untried.begin(), untried.end(), 0);
  for (;;) {
    const Point deviations = attempt.deviations();
    std::erase_if(untried, [&](Eigen::Index at) { return deviations[at] <= kMostDeviation; });
    if (untried.empty()) break;
    const Eigen::Index least_needed = std::ranges::min(untried, {}, [&](Eigen::Index at) {
      return (std::abs(attempt.point()[at]) + kMoveCorner) / deviations[at];
    });
    std::erase(untried, least_needed);
    const Attempt holding = attempt.with(least_needed, 0);
    if (holding.cost() <= attempt.cost() + kCostOfMoving + numbers_[least_needed].reluctance)
      attempt = holding;
  }
  std::vector<bool> is_held(numbers_.size());
  for (Eigen::Index at = 0; at < attempt.point().size(); ++at) {
    is_held[at] = !attempt.is_free(at) &&
                  attempt.deviations([&](Eigen::Index other) { return other == at; })[at] > kMostDeviation;
  }
  return is_held;
}

void Solver::round_whole_numbers(Attempt& attempt, const Point& centre) const {
  for (Eigen::Index at = 0; at < centre.size(); ++at) {
    const Number& number = numbers_[at];
    if (!number.is_whole() || !attempt.is_free(at)) continue;
    const double position = attempt.point()[at];
    const double above = number.value_beyond(position, 1);
    const auto power = static_cast<double>(std::bit_floor(static_cast<uint64_t>(above)));
    std::vector<Attempt> choices{attempt.with(at, centre[at])};
    for (const double value : std::set{number.start, number.value_beyond(position, -1), above, power,
                                       std::ceil(1.5 * power), 2 * power}) {
      if (attempt.allows(at, number.position_of(value)))
        choices.push_back(attempt.with(at, number.position_of(value)));
    }
    attempt = std::ranges::min(choices, {}, [&](const Attempt& choice) {
      Point only_this = Point::Zero(centre.size());
      only_this[at] = choice.point()[at];
      return choice.cost() + cost_of_choices(numbers_, only_this);
    });
  }
}

Solution Solver::settle(Attempt attempt, const Point& centre) const {
  std::vector<bool> is_held = hold_undetermined(attempt);
  round_whole_numbers(attempt, centre);
  Point point = attempt.point();
  for (Eigen::Index at = 0; at < point.size(); ++at)
    point[at] = numbers_[at].position_of(numbers_[at].value_at(point[at]));
  return {point, std::move(is_held), attempt.deviations_of_all(), attempt.noise()};
}

Solution Solver::solve(const Response& response, const Point& centre, double reach) const {
  const Attempt loose(*this, response, centre, reach);
  const auto cost_of = [&](const Solution& one) {
    return cost(one.point, response.latencies_ms(one.point), one.noise);
  };
  Solution best = settle(loose, centre);
  // A few rows may have several explanations, so each number that moved has to beat the best without it.
  for (Eigen::Index at = 0; at < centre.size() && has_few_rows_; ++at) {
    if (best.point[at] == 0) continue;
    Solution rival = settle(loose.with(at, 0), centre);
    if (cost_of(rival) < cost_of(best)) best = std::move(rival);
  }
  return best;
}

}  // namespace hexlane::sim::fit

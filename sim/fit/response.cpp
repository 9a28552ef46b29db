#include "sim/fit/response.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hexlane::sim::fit {
namespace {

// Plans change in steps of about 2%, so a probe has to go far to be seen above them.
constexpr double kRealProbe = 0.4;
constexpr double kLongProbe = std::numbers::ln2;  // For whole numbers, and for a toolchain's small shares.
constexpr double kLeastGrowth = 0.1;

bool is_in_real_time(std::string_view key) {
  return std::ranges::any_of(std::array{"_mhz", "_per_s", "_ns", "_us"},
                             [&](const char* unit) { return key.ends_with(unit); });
}

// Where a probe takes the number. A real one may pass its bounds, which can be too close to show a slope.
double probed_value(const Number& number, double position, int direction) {
  const double far = position + direction * (number.is_whole() || !number.config ? kLongProbe : kRealProbe);
  if (number.is_whole()) return number.value_beyond(far, direction);
  Number unbounded = number;
  unbounded.low = std::max(number.key->min, (number.value_at(position) + std::min(0.0, number.key->min)) / 2);  // 0 may switch something off.
  unbounded.high = number.key->max;
  return unbounded.value_at(far);
}

// For each row, the one that is compiled for it: of those with its model, that on the middle config.
std::vector<size_t> representatives(const Measurements& data) {
  std::vector<std::vector<size_t>> by_model(data.models.size());
  for (size_t row = 0; row < data.rows.size(); ++row) by_model[data.rows[row].model].push_back(row);
  std::vector<size_t> chosen(data.rows.size());
  for (std::vector<size_t>& rows : by_model) {
    std::ranges::stable_sort(rows, {}, [&](size_t row) { return data.rows[row].config; });
    for (const size_t row : rows) chosen[row] = rows[rows.size() / 2];
  }
  return chosen;
}

}  // namespace

struct Response::Probe {
  Eigen::Index number = 0;
  Eigen::Index row = 0;
  size_t compiled_row = 0;
  double value = 0;
  double distance = 0;  // From the origin's position.
  double change = 0;    // Of the row's work, as a share of it.
};

Response::Response(const Measurements& data, const Numbers& numbers, const Timer& timer, const Point& point,
                   const std::vector<Timing>& timings, const Response* earlier)
    : data_(&data),
      numbers_(&numbers),
      origin_(point),
      work_ms_(data.rows.size()),
      launch_ms_(data.rows.size()),
      powers_(Point::Ones(point.size())),
      in_cycles_(point.size()),
      rises_(Eigen::MatrixXd::Zero(std::ssize(data.rows), point.size())),
      falls_(rises_),
      clocks_(rises_),
      launches_(rises_) {
  std::vector<Probe> probes = plan_probes(earlier);
  std::vector<Trial> trials;
  for (const Probe& probe : probes) {
    Trial& trial = trials.emplace_back(
        Trial{probe.compiled_row, settings_at(data, numbers, point, data.rows[probe.compiled_row].config)});
    trial.settings.push_back(fmt::format("{}={}", numbers[probe.number].key->name, probe.value));
  }
  const std::vector<Timing> probed = timer.time(trials, Effort::kCompile, "sensitivities");
  std::vector<std::vector<Probe>> by_number(numbers.size());
  for (size_t at = 0; at < probes.size(); ++at) {
    Probe& probe = probes[at];
    probe.change = probed[at].estimated_ms / timings[probe.compiled_row].estimated_ms - 1;
    if (probed[at].failure.empty()) {
      by_number[probe.number].push_back(probe);
    } else {
      blocked_.emplace(probe.number, probe.distance > 0 ? 1 : -1);
    }
  }
  for (Eigen::Index at = 0; at < point.size(); ++at) {
    const Number& number = numbers[at];
    take_slopes(at, by_number[at]);
    in_cycles_[at] = is_in_real_time(number.key->name) ? 0 : 1;
    for (Eigen::Index row = 0; row < work_ms_.size(); ++row) {
      if (!number.applies_to(data.rows[row].config)) continue;
      clocks_(row, at) = number.key->name == kClockKey ? 1 : 0;
      launches_(row, at) = number.key->name == kLaunchKey ? 1 : 0;
    }
  }
  for (Eigen::Index row = 0; row < work_ms_.size(); ++row) {
    work_ms_[row] = timings[row].run_ms;
    launch_ms_[row] = timings[row].launch_ms;
  }
}

// Where a config has many rows, the same key of the stand-in's config is probed for them.
std::pair<Eigen::Index, size_t> Response::probed_for(Eigen::Index at, size_t row, size_t stand_in) const {
  const Number& number = (*numbers_)[at];
  if (!number.config) return {at, stand_in};
  const auto twin = std::ranges::find_if(*numbers_, [&](const Number& other) {
    return other.key == number.key && other.applies_to(data_->rows[stand_in].config) && other.low < other.high;
  });
  if (twin == numbers_->end() || std::ranges::count(data_->rows, *number.config, &Measurement::config) <= kFewRows)
    return {at, row};
  return {twin - numbers_->begin(), stand_in};
}

std::vector<Response::Probe> Response::plan_probes(const Response* earlier) const {
  const std::vector<size_t> stand_ins = representatives(*data_);
  std::vector<Probe> probes;
  for (Eigen::Index at = 0; at < origin_.size(); ++at) {
    const Number& wanted = (*numbers_)[at];
    if (wanted.key->name == kLaunchKey || wanted.low == wanted.high) continue;
    for (Eigen::Index row = 0; row < work_ms_.size(); ++row) {
      if (!wanted.applies_to(data_->rows[row].config)) continue;
      const auto [probed, compiled_row] = probed_for(at, row, stand_ins[row]);
      const Number& number = (*numbers_)[probed];
      const double position = origin_[probed];
      const bool has_more_room_above =
          number.position_of(number.high) - position > position - number.position_of(number.low);
      for (const int direction : {-1, 1}) {
        if (!has_few_rows(*data_) && (direction > 0) != has_more_room_above) continue;
        const double value = probed_value(number, position, direction);
        const bool had_no_effect = earlier != nullptr && earlier->rises_(row, at) == 0 &&
                                   earlier->falls_(row, at) == 0 && earlier->can_move(at, direction);
        if (!had_no_effect && value != number.value_at(position))
          probes.push_back({at, row, compiled_row, value, number.position_of(value) - position});
      }
    }
  }
  return probes;
}

// A slope that was measured on one side only stands for both.
void Response::take_slopes(Eigen::Index number, const std::vector<Probe>& probes) {
  double trend = 0;
  for (const Probe& probe : probes) trend += probe.change / probe.distance;
  powers_[number] = trend < 0 ? -1 : 1;
  std::vector<bool> is_known(data_->rows.size());
  for (const Probe& probe : probes) {
    const double cost_change = std::expm1(powers_[number] * probe.distance);
    const double slope = probe.change / cost_change;
    if (cost_change > 0 || !is_known[probe.row]) rises_(probe.row, number) = slope;
    if (cost_change < 0 || !is_known[probe.row]) falls_(probe.row, number) = slope;
    is_known[probe.row] = true;
  }
}

// Of each row's work, as a factor.
Eigen::ArrayXd Response::growth(const Point& point) const {
  const Point costs = (powers_ * (point - origin_)).exp() - 1;
  const auto effect_of = [&](const Point& changes) -> Eigen::ArrayXd {
    return rises_ * changes.max(0).matrix() + falls_ * changes.min(0).matrix();
  };
  const Eigen::ArrayXd longer_cycles = clocks_ * ((origin_ - point).exp() - 1).matrix();
  return (1 + effect_of(costs) + longer_cycles * effect_of(costs * in_cycles_)).max(kLeastGrowth);
}

Eigen::ArrayXd Response::latencies_ms(const Point& point) const {
  Point longer_ms = point.exp() - origin_.exp();
  for (Eigen::Index at = 0; at < point.size(); ++at)
    longer_ms[at] *= ((*numbers_)[at].start + (*numbers_)[at].offset) / 1000;
  const Eigen::ArrayXd launch_ms = launch_ms_ + (launches_ * longer_ms.matrix()).array();
  return (work_ms_ * growth(point) + launch_ms).max(kLeastGrowth * work_ms_);
}

Eigen::MatrixXd Response::slopes(const Point& point, double distance) const {
  Eigen::MatrixXd slopes(work_ms_.size(), point.size());
  for (Eigen::Index at = 0; at < point.size(); ++at) {
    const Point step = distance * Eigen::VectorXd::Unit(point.size(), at);
    slopes.col(at) = (latencies_ms(point + step) / latencies_ms(point - step)).log() / (2 * distance);
  }
  return slopes;
}

void Response::correct(const Point& point, const std::vector<Timing>& timings) {
  const Eigen::ArrayXd grown = growth(point);
  for (Eigen::Index row = 0; row < work_ms_.size(); ++row) work_ms_[row] = timings[row].run_ms / grown[row];
}

}  // namespace hexlane::sim::fit

#pragma once

#include <Eigen/Core>

#include "sim/fit/measurements.h"

namespace hexlane::sim::fit {

inline constexpr std::string_view kLaunchKey = "launch_us";
inline constexpr std::string_view kClockKey = "clock_mhz";

// A config key that is fitted. The search works with its position: the logarithm of how many times its
// starting value it is.
struct Number {
  const MachineKey* key = nullptr;
  std::optional<size_t> config;  // None if all share it.
  double start = 0;              // Where it stays without evidence: the guess, or else the config's value.
  double given = 0;              // The config's value, where the search begins.
  double low = 0;
  double high = 0;
  double offset = 0;      // Added to the values first, if they may be zero.
  double reluctance = 0;  // How much more evidence than usual it takes to move, as a log-likelihood.

  bool is_whole() const { return key->integer != nullptr; }
  bool applies_to(size_t other) const { return config.value_or(other) == other; }
  double position_of(double value) const;

  // The nearest within the bounds that a config would hold: four digits, or a whole number of four bits.
  double value_at(double position) const;

  // For a whole number, the next of those in that direction, or the bound.
  double value_beyond(double position, int direction) const;
};
using Numbers = std::vector<Number>;

// A position for each number.
using Point = Eigen::ArrayXd;

Numbers choose_numbers(const Measurements& data, const FitOptions& options);

Point given_point(const Numbers& numbers);

// What differs from the config as it is: the overrides, and the numbers that have moved.
std::vector<std::string> settings_at(const Measurements& data, const Numbers& numbers, const Point& point,
                                     size_t config);

}  // namespace hexlane::sim::fit

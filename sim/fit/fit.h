#pragma once

#include <vector>

#include "sim/sweep/sweep.h"

// Fits configs to measured latencies. docs/fit.md has the method.
namespace hexlane::sim {

inline constexpr int kDefaultFitSteps = 6;
inline constexpr int kMostFitSteps = 100;

struct FitOptions {
  std::string file;
  std::string config = "base";         // For the rows that name none.
  std::vector<std::string> overrides;  // KEY=VALUE, for every config.
  std::vector<std::string> vary;       // [CONFIG:]KEY[=LOW:HIGH]; with none, the usual keys.
  int steps = kDefaultFitSteps;
  bool held_out_only = false;  // Spares the runs with the numbers that were fitted to all rows.
  std::string output;          // The fitted config, or a folder for several.
  std::string out;
  SweepOptions workers;  // Only what says where jobs run and are cached.
  std::function<void(const std::string& stage, const SweepProgress&)> progress;
};

// Writes the files that the options name, and gives what fit.json holds.
Json run_fit(const FitOptions& options);

std::string format_fit_summary(const Json& results);

}  // namespace hexlane::sim

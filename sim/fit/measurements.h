#pragma once

#include "sim/fit/fit.h"
#include "sim/sweep/sweep_file.h"

namespace hexlane::sim::fit {

struct Config {
  std::string name;
  std::string source;  // A preset, or a file by its absolute path.
  Machine machine;     // Before the fit.
};

struct Measurement {
  size_t line = 0;
  std::string name;
  size_t model = 0;  // These three are places in the lists below.
  size_t config = 0;
  size_t family = 0;
  double latency_ms = 0;
  double weight = 1;
};

struct Measurements {
  std::string file;
  std::vector<std::string> overrides;
  std::vector<Measurement> rows;
  std::vector<SweepFile> models;  // Each has one, with its options.
  std::vector<Config> configs;
  std::vector<std::string> families;
  std::vector<std::string> ignored_columns;
};

Measurements read_measurements(const FitOptions& options);

}  // namespace hexlane::sim::fit

#pragma once

#include "sim/fit/numbers.h"
#include "sim/sweep/jobs.h"
#include "sim/sweep/result_cache.h"

namespace hexlane::sim::fit {

// A row's model, on its config with these settings.
struct Trial {
  size_t row = 0;
  std::vector<std::string> settings;
};

struct Timing {
  double launch_ms = 0;
  double run_ms = 0;        // These two are without the launch, and the first is 0 if it was only compiled.
  double estimated_ms = 0;  // The compiler's.
  std::string failure;
};

enum class Effort : uint8_t { kCompile, kSimulate };

// Has trials timed by a sweep's workers, or finds them in its cache.
class Timer {
 public:
  Timer(const Measurements& data, const FitOptions& options);

  std::vector<Timing> time(const std::vector<Trial>& trials, Effort effort, const std::string& stage) const;

  // Refuses with the row's place if one fails.
  std::vector<Timing> simulate(const std::vector<Trial>& trials, const std::string& stage) const;

 private:
  const Measurements& data_;
  const FitOptions& options_;
  ResultCache cache_;
  std::vector<ModelContents> contents_;
};

// Every row, in order.
std::vector<Trial> trials_at(const Measurements& data, const Numbers& numbers, const Point& point);

}  // namespace hexlane::sim::fit

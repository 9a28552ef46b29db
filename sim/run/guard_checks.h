#pragma once

#include <span>

#include "sim/run/run.h"

namespace hexlane::sim {

// Holds one run's values to the guards of its program.
class GuardChecker {
 public:
  explicit GuardChecker(const Program& program);

  // Refuses a value that breaks one, in an input that --input gave.
  void check_inputs(const std::vector<Bytes>& contents, const std::vector<std::string>& arguments) const;

  void see(int64_t tapped, std::span<const uint8_t> part);

  // Adds the breach in the earliest layer, if any, to the result.
  void judge(bool has_random_inputs, RunResult& result) const;

 private:
  const Program& program_;
  std::multimap<int64_t, const Watch*> by_tap_;
  std::map<int64_t, std::string> breaches_;
};

}  // namespace hexlane::sim

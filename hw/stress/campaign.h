#pragma once

#include <functional>

#include "hw/rtl_options.h"
#include "hw/stress/coverage.h"
#include "isa/machine/machine.h"

namespace hexlane::stress {

struct Options {
  RtlOptions rtl;  // Its blocks are those under test, and its coverage is summed over the programs.
  uint64_t seed = 0;
  int64_t programs = 1;
  std::vector<std::string> opcodes;
  bool varies_back_pressure = true;  // From program to program, in place of that in `rtl`.
  bool model_only = false;
  bool keeps_programs = false;  // Those that pass too.
  std::string folder = ".";
  std::vector<std::string> machine_arguments;  // What tells `hexlane run` the machine.
  std::function<void(const std::string&)> progress;
};

struct Failure {
  std::string message;
  std::string command;
  int64_t packets = 0;
  int64_t packets_before_shrinking = 0;
};

struct Outcome {
  int64_t passed = 0;
  Cycle cycles = 0;
  std::map<RtlBlock, std::vector<Op>> drawn;
  std::set<Op> reached;  // By programs that passed.
  std::optional<Coverage> coverage;
  std::optional<Failure> failure;
};

// Draws programs and runs them in lock step, until one fails.
Outcome run_campaign(const Machine& machine, const Options& options);

std::string format_outcome(const Outcome& outcome, const Machine& machine, const Options& options);

}  // namespace hexlane::stress

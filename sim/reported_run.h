#pragma once

#include <nlohmann/json.hpp>

#include "sim/report/json.h"
#include "sim/run.h"

namespace hexlane::sim {

// Where the results of a run go. Each may be empty.
struct Destinations {
  std::string folder;
  std::string profile;
  std::string trace;
  Interval trace_cycles{0, kNever};
  std::string log;
  std::function<std::string()> log_text;

  // Tells the FileClaims of all but the output tensors' files, which are not known until there is a program.
  void claim() const;
};

// Tells the FileClaims of the files in [NAME=]FILE, which are read late or, by `compile`, perhaps not at all.
void claim_named_inputs(const std::vector<std::string>& arguments);

struct ReportedRun {
  RunResult result;
  Json report;
};

// Runs, and writes all the files or none. After a fault it writes only the trace and the log, of what led up
// to that.
ReportedRun run_and_report(const Model& model, const Machine& machine, RunOptions options,
                           const Destinations& to = {});

}  // namespace hexlane::sim

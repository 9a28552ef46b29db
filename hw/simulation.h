#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "hw/observer.h"
#include "hw/rtl_options.h"
#include "hw/statistics.h"
#include "isa/program/program.h"

namespace hexlane {

// All that a program can have written.
struct MemoryState {
  std::vector<Bytes> tcm;         // By core.
  std::map<int64_t, Bytes> dram;  // By the addresses of the writable regions.
};

struct SimulationOptions {
  bool values = true;   // False: the same cycles, with no tensor computed.
  bool strict = false;  // Arbitrate every cycle in order, in place of letting units run ahead.
  bool taps = false;
  bool profile = false;
  Cycle max_cycles = kNever;
  std::optional<uint64_t> garbage_seed;      // Start registers and memory with noise in place of zeros.
  std::shared_ptr<const MemoryState> start;  // What an earlier program with the same regions left.
  bool keeps_memory = false;
  std::vector<Observer*> observers;
  std::function<void(Cycle, int layer)> progress;
  RtlOptions rtl;  // With any block, the run is strict, and has values.
};

struct SimulationResult {
  Statistics statistics;
  std::vector<Bytes> outputs;  // In the program's order; none without values.
  std::vector<Bytes> tapped;
  std::shared_ptr<const MemoryState> memory;  // If it was to be kept.
};

// Runs a program until every thread has halted and every queue has drained. `inputs` are in the
// program's order, and are not needed without values. Throws a Fault if the program breaks a rule.
// SystemC allows one simulation at a time in a process, so calls from several threads take turns.
SimulationResult simulate(const Program& program, const Machine& machine, const std::vector<Bytes>& inputs,
                          const SimulationOptions& options = {});

}  // namespace hexlane

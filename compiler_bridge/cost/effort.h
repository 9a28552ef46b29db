#pragma once

// What work costs on a machine. All that the compiler chooses, it chooses by these prices; no reported cycle
// comes from them but those that are called estimated.
namespace hexlane::cost {

// Of a task that has the machine to itself.
struct Effort {
  double cycles = 0;       // Before its unit can take up the next task.
  double latency = 0;      // From then until its results are there.
  double dram_cycles = 0;  // For which it needs all of DRAM, if others use that too.
  double lines = 0;        // Of TCM, read or written.
  double lead = 0;         // Before any of that, waiting for descriptors.

  // For work that follows in the same task.
  Effort& operator+=(const Effort& next) {
    cycles += next.cycles;
    latency = next.latency;
    dram_cycles += next.dram_cycles;
    lines += next.lines;
    lead += next.lead;
    return *this;
  }
};

}  // namespace hexlane::cost

#pragma once

#include <array>
#include <vector>

#include "isa/machine/machine.h"

namespace hexlane {

// When DRAM answers. Its channels serve bursts in the order of arrival, each with banks that keep one row
// open.
class DramBanks {
 public:
  struct Answer {
    int64_t cycle = 0;
    int64_t queued_cycles = 0;  // Behind other requests, if that was a real queue.
    int64_t bursts = 0;
    int64_t row_misses = 0;
  };

  explicit DramBanks(const Machine& machine);

  // The address counts from the start of DRAM.
  Answer serve(int64_t address, int64_t bytes, int64_t cycle);

 private:
  using Tick = int64_t;  // A burst takes no whole number of cycles.
  static constexpr Tick kTicksPerCycle = 4096;

  struct Visit {
    int64_t row = -1;
    Tick until = 0;  // When the row's last burst leaves the bus.
  };
  using Bank = std::array<Visit, 4>;  // Its latest rows; the first is the open one.

  Tick serve_burst(int64_t address, Tick arrival, Answer& answer);

  const Machine::Dram& config_;
  Tick burst_time_;
  Tick row_miss_time_;
  Tick latency_;
  std::vector<Tick> bus_free_at_;
  std::vector<Bank> banks_;
  std::vector<Tick> place_free_at_;  // A ring, one for each burst that can be outstanding.
  size_t next_place_ = 0;
};

}  // namespace hexlane

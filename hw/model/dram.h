#pragma once

#include <vector>

#include "hw/model/sockets.h"
#include "hw/statistics.h"
#include "isa/machine/machine.h"

namespace hexlane::model {

struct DramRequest {
  int64_t core;
  int64_t address;
  int64_t bytes;
  bool writes;
  Cycle cycle;  // When it is sent; on return, when its answer is back, or kNever if that is told later.
  DramTraffic* traffic;
  Cycle queued = 0;                // On return: its longest wait behind others, if that was a real queue,
  Stall held_by = Stall::kMemory;  // and where that was.

  void note_wait(Cycle cycles, Stall cause) {
    if (cycles <= queued) return;
    queued = cycles;
    held_by = cause;
  }
};

// Channels that serve bursts in the order of arrival, each with banks that keep one row open.
class Dram : public sc_core::sc_module, public Target<DramRequest> {
 public:
  Dram(const sc_core::sc_module_name& name, const Machine& machine);

 private:
  using Tick = int64_t;  // A burst takes no whole number of cycles.
  static constexpr Tick kTicksPerCycle = 4096;

  struct Visit {
    int64_t row = -1;
    Tick until = 0;  // When the row's last burst leaves the bus.
  };
  using Bank = std::array<Visit, 4>;  // Its latest rows; the first is the open one.

  void serve(DramRequest& request) override;
  Tick serve_burst(int64_t address, DramRequest& request);

  const Machine::Dram& config_;
  Tick burst_time_;
  Tick row_miss_time_;
  Tick latency_;
  std::vector<Tick> bus_free_at_;
  std::vector<Bank> banks_;
  std::vector<Tick> place_free_at_;  // A ring, one for each burst that can be outstanding.
  size_t next_place_ = 0;
};

}  // namespace hexlane::model

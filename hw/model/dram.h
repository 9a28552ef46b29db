#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <vector>

#include "hw/model/clock.h"
#include "hw/model/remarks.h"

namespace hexlane::model {

// Channels that serve bursts in the order of arrival, each with banks that keep one row open. It gives only
// their time: the bytes are in Memory.
class Dram : public sc_core::sc_module {
 public:
  Dram(const sc_core::sc_module_name& name, const Machine& machine);

  tlm_utils::simple_target_socket<Dram> socket{"socket"};

 private:
  using Tick = int64_t;  // A burst takes no whole number of cycles.
  static constexpr Tick kTicksPerCycle = 4096;

  struct Visit {
    int64_t row = -1;
    Tick until = 0;  // When the row's last burst leaves the bus.
  };
  using Bank = std::array<Visit, 4>;  // Its latest rows; the first is the open one.

  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  Tick serve_burst(int64_t address, Tick arrival, bool is_first, Remarks& remarks);

  const Machine::Dram& config_;
  Clock clock_;
  Tick burst_time_;
  Tick row_miss_time_;
  Tick latency_;
  std::vector<Tick> bus_free_at_;
  std::vector<Bank> banks_;
  std::vector<Tick> place_free_at_;  // A ring, one for each burst that can be outstanding.
  size_t next_place_ = 0;
  Remarks unheard_;  // For a payload that has none.
};

}  // namespace hexlane::model

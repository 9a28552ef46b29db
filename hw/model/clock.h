#pragma once

#include <algorithm>
#include <cmath>
#include <systemc>

#include "hw/statistics.h"
#include "isa/support/integers.h"

namespace hexlane::model {

// In picoseconds, the kernel's resolution.
inline int64_t clock_period(const Machine& machine) { return std::llround(1e6 / machine.clock_mhz); }
inline int64_t kernel_time() { return static_cast<int64_t>(sc_core::sc_time_stamp().value()); }

inline sc_core::sc_time time_of(Cycle cycles, const Machine& machine) {
  return sc_core::sc_time::from_value(cycles * clock_period(machine));
}

// Turns cycles into the delays of TLM-2.0, which count from the kernel's time, and back.
class Clock {
 public:
  explicit Clock(const Machine& machine) : period_(clock_period(machine)) {}

  sc_core::sc_time delay_until(Cycle cycle) const {
    return sc_core::sc_time::from_value(std::max<int64_t>(0, cycle * period_ - kernel_time()));
  }
  Cycle cycle_at(const sc_core::sc_time& delay) const { return time_at(delay) / period_; }
  Cycle first_cycle_from(const sc_core::sc_time& delay) const { return ceil_div(time_at(delay), period_); }

 private:
  static int64_t time_at(const sc_core::sc_time& delay) {
    return kernel_time() + static_cast<int64_t>(delay.value());
  }

  int64_t period_;
};

}  // namespace hexlane::model

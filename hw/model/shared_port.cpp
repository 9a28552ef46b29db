#include "hw/model/shared_port.h"

#include "isa/machine/dram_types.h"
#include "isa/support/integers.h"

namespace hexlane::model {

SharedPort::SharedPort(const Machine& machine)
    : burst_bytes_(machine.dram.burst_bytes),
      burst_time_(machine.interconnect.gb_per_s > 0
                      ? ticks_to_move(burst_bytes_, machine.interconnect.gb_per_s, machine)
                      : 0),
      pause_(is_lpddr(machine) ? ticks_in(type_of(machine).refresh_gap(), machine) : 0),
      period_(is_lpddr(machine) ? ticks_in(type_of(machine).refi, machine) : 1) {}

SharedPort::Passage SharedPort::pass(Interval range, int64_t cycle) {
  if (burst_time_ == 0) return {cycle, 0};
  const Tick now = cycle * kTicksPerCycle;
  const Tick running = period_ - pause_;
  const Tick arrival = now / period_ * running + std::max<Tick>(0, now % period_ - pause_);
  const Tick own = (ceil_div(range.end, burst_bytes_) - range.begin / burst_bytes_) * burst_time_;
  const Tick wait = std::max<Tick>(0, free_at_ - arrival);
  free_at_ = arrival + wait + own;
  return {ceil_div(free_at_ + ceil_div(free_at_, running) * pause_, kTicksPerCycle),
          wait > own ? wait / kTicksPerCycle : 0};
}

}  // namespace hexlane::model

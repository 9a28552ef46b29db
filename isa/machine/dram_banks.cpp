#include "isa/machine/dram_banks.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/support/integers.h"

namespace hexlane {

DramBanks::DramBanks(const Machine& machine)
    : config_(machine.dram),
      burst_time_(std::llround(
          std::ceil(static_cast<double>(kTicksPerCycle * config_.burst_bytes * config_.channels) /
                    machine.dram_bytes_per_cycle()))),
      row_miss_time_(std::llround(kTicksPerCycle * machine.cycles_in(config_.row_miss_ns))),
      latency_(std::llround(kTicksPerCycle * machine.cycles_in(config_.latency_ns))),
      bus_free_at_(config_.channels),
      banks_(config_.channels * config_.banks),
      place_free_at_(config_.outstanding) {}

DramBanks::Answer DramBanks::serve(int64_t address, int64_t bytes, int64_t cycle) {
  Answer answer;
  Tick done = cycle * kTicksPerCycle;
  for (int64_t burst = address & -config_.burst_bytes; burst < address + bytes;
       burst += config_.burst_bytes) {
    done = std::max(done, serve_burst(burst, cycle * kTicksPerCycle, answer));
    ++answer.bursts;
  }
  answer.cycle = ceil_div(done, kTicksPerCycle);
  return answer;
}

DramBanks::Tick DramBanks::serve_burst(int64_t address, Tick arrival, Answer& answer) {
  // Both maps are skewed, so that power-of-two strides still spread over channels and banks.
  const int64_t row = (address >> std::countr_zero<uint64_t>(config_.row_bytes)) / config_.channels;
  const int64_t channel =
      ((address >> std::countr_zero<uint64_t>(config_.stripe_bytes)) + row) % config_.channels;
  const int64_t skew = row >> std::countr_zero<uint64_t>(config_.banks);
  Bank& bank = banks_[channel * config_.banks + ((row + skew) & (config_.banks - 1))];
  Tick& place = place_free_at_[next_place_];
  if (++next_place_ == place_free_at_.size()) next_place_ = 0;

  // A wait of one burst is only a matter of phase, and a request's own bursts are no queue.
  if (const Tick wait = std::max(place, bus_free_at_[channel]) - arrival;
      wait > burst_time_ && answer.bursts == 0)
    answer.queued_cycles = wait / kTicksPerCycle;
  Tick ready = std::max(arrival, place);
  // A controller serves the queued bursts of a row together, so a row that still has some is a hit too.
  auto* visit = std::ranges::find(bank, row, &Visit::row);
  if (visit == bank.end() || (visit != bank.begin() && visit->until <= ready)) {
    ready = std::max(ready, bank[0].until) + row_miss_time_;
    ++answer.row_misses;
  }
  for (size_t at = bank.size() - 1; visit != bank.begin() && at > 0; --at) {
    if (&bank[at] <= visit) bank[at] = bank[at - 1];
  }
  bus_free_at_[channel] = std::max(ready, bus_free_at_[channel]) + burst_time_;
  bank[0] = {row, bus_free_at_[channel]};
  return place = bus_free_at_[channel] + latency_;
}

}  // namespace hexlane

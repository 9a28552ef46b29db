#include "hw/model/dram.h"

#include <bit>
#include <cmath>

namespace hexlane::model {

Dram::Dram(const sc_core::sc_module_name& name, const Machine& machine)
    : sc_module(name),
      config_(machine.dram),
      clock_(machine),
      burst_time_(std::llround(
          std::ceil(static_cast<double>(kTicksPerCycle * config_.burst_bytes * config_.channels) /
                    machine.dram_bytes_per_cycle()))),
      row_miss_time_(std::llround(kTicksPerCycle * machine.cycles_in(config_.row_miss_ns))),
      latency_(std::llround(kTicksPerCycle * machine.cycles_in(config_.latency_ns))),
      bus_free_at_(config_.channels),
      banks_(config_.channels * config_.banks),
      place_free_at_(config_.outstanding) {
  socket.register_b_transport(this, &Dram::transport);
}

void Dram::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  auto* asked_for = payload.get_extension<Remarks>();
  Remarks& remarks = asked_for != nullptr ? *asked_for : unheard_;
  const auto start = static_cast<int64_t>(payload.get_address());
  const int64_t end = start + payload.get_data_length();
  const Tick arrival = clock_.cycle_at(delay) * kTicksPerCycle;
  Tick done = arrival;
  for (int64_t address = start & -config_.burst_bytes; address < end; address += config_.burst_bytes) {
    done = std::max(done, serve_burst(address, arrival, address <= start, remarks));
    remarks.counts.of(payload.is_write() ? Counter::kDramWriteBytes : Counter::kDramReadBytes) +=
        config_.burst_bytes;
  }
  delay = clock_.delay_until(ceil_div(done, kTicksPerCycle));
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

Dram::Tick Dram::serve_burst(int64_t address, Tick arrival, bool is_first, Remarks& remarks) {
  // Both maps are skewed, so that power-of-two strides still spread over channels and banks.
  const int64_t row = (address >> std::countr_zero<uint64_t>(config_.row_bytes)) / config_.channels;
  const int64_t channel =
      ((address >> std::countr_zero<uint64_t>(config_.stripe_bytes)) + row) % config_.channels;
  const int64_t skew = row >> std::countr_zero<uint64_t>(config_.banks);
  Bank& bank = banks_[channel * config_.banks + ((row + skew) & (config_.banks - 1))];
  Tick& place = place_free_at_[next_place_];
  if (++next_place_ == place_free_at_.size()) next_place_ = 0;

  // A wait of one burst is only a matter of phase, and a request's own bursts are no queue.
  if (const Tick wait = std::max(place, bus_free_at_[channel]) - arrival; wait > burst_time_ && is_first)
    remarks.note_wait(wait / kTicksPerCycle, Stall::kDramQueue);
  Tick ready = std::max(arrival, place);
  // A controller serves the queued bursts of a row together, so a row that still has some is a hit too.
  auto* visit = std::ranges::find(bank, row, &Visit::row);
  if (visit == bank.end() || (visit != bank.begin() && visit->until <= ready)) {
    ready = std::max(ready, bank[0].until) + row_miss_time_;
    ++remarks.counts.of(Counter::kRowMisses);
  }
  for (size_t at = bank.size() - 1; visit != bank.begin() && at > 0; --at) {
    if (&bank[at] <= visit) bank[at] = bank[at - 1];
  }
  bus_free_at_[channel] = std::max(ready, bus_free_at_[channel]) + burst_time_;
  bank[0] = {row, bus_free_at_[channel]};
  return place = bus_free_at_[channel] + latency_;
}

}  // namespace hexlane::model

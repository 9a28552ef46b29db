#include "compiler_bridge/cost/transfers.h"

#include "isa/address_spaces.h"

namespace hexlane::cost {
namespace {

Runs runs_of(const Transfer& transfer, int64_t address, int64_t TransferAxis::* stride) {
  Runs runs{1, transfer.run_bytes, address};
  for (const TransferAxis& axis : transfer.axes) {
    runs.count *= static_cast<double>(axis.count);
    if (axis.count > 1) runs.pitch = std::gcd(runs.pitch, axis.*stride);
  }
  return runs;
}

}  // namespace

Effort price_tcm_transfer(const Runs& written, const Machine& machine) {
  return {.cycles = written.blocks(machine.dma.burst_bytes) + static_cast<double>(machine.dma.setup_cycles),
          .latency = static_cast<double>(machine.tcm.latency + 1),
          .lines = 2 * written.blocks(machine.tcm.bank_bytes)};
}

// An engine issues a burst a cycle, as far as its link and its places for bursts in flight allow.
Effort price_dram_transfer(const Runs& in_dram, const Machine& machine) {
  const double bursts = in_dram.blocks(machine.dma.burst_bytes);
  const double round_trip = machine.dram_round_trip();
  const double on_the_link = in_dram.blocks(std::min(machine.interconnect.bytes_per_cycle, machine.dma.burst_bytes));
  const double in_flight = bursts * round_trip / static_cast<double>(machine.dma.outstanding);
  const double dram_bursts = in_dram.blocks(machine.dram.burst_bytes);
  return {.cycles = std::max({bursts + static_cast<double>(machine.dma.setup_cycles), on_the_link, in_flight}),
          .latency = round_trip,
          .dram_cycles = std::max(stream_cycles(dram_bursts * static_cast<double>(machine.dram.burst_bytes), machine),
                                  dram_bursts * round_trip / static_cast<double>(machine.dram.outstanding)),
          .lines = in_dram.blocks(machine.tcm.bank_bytes)};
}

Effort price_transfer(const Transfer& transfer, const Machine& machine) {
  const Runs read = runs_of(transfer, transfer.source, &TransferAxis::source_stride);
  const Runs written = runs_of(transfer, transfer.destination, &TransferAxis::destination_stride);
  const bool loads = !transfer.fills && is_dram(transfer.source);
  const bool stores = is_dram(transfer.destination);
  Effort effort = loads || stores ? price_dram_transfer(loads ? read : written, machine) : price_tcm_transfer(written, machine);
  if (loads && stores) {
    effort += price_dram_transfer(written, machine);
    effort.latency *= 2;
  }
  if (transfer.is_indexed) effort.cycles += read.count;
  return effort;
}

}  // namespace hexlane::cost

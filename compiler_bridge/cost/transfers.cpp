#include "compiler_bridge/cost/transfers.h"

#include <queue>

#include "isa/address_spaces.h"
#include "isa/machine/dram_banks.h"

namespace hexlane::cost {
namespace {

constexpr int64_t kBurstsSampled = 384;
constexpr int64_t kRowsInALongRun = 4;

Runs runs_of(const Transfer& transfer, int64_t address, int64_t TransferAxis::* stride) {
  Runs runs{1, transfer.run_bytes, address};
  for (const TransferAxis& axis : transfer.axes) {
    runs.count *= static_cast<double>(axis.count);
    if (axis.count > 1) runs.pitch = std::gcd(runs.pitch, axis.*stride);
  }
  if (!transfer.axes.empty()) runs.stride = transfer.axes[0].*stride;
  return runs;
}

}  // namespace

Effort price_tcm_transfer(const Runs& written, const Machine& machine) {
  return {.cycles = written.blocks(machine.dma.burst_bytes) + static_cast<double>(machine.dma.setup_cycles),
          .latency = static_cast<double>(machine.tcm.latency + 1),
          .lines = 2 * written.blocks(machine.tcm.bank_bytes)};
}

// Some strides keep coming back to one channel or bank, so a sample of the bursts is tried on an idle DRAM. An
// engine issues one a cycle while it has places for them, and lands them in order.
double TransferPrices::cycles_of_a_burst(const Runs& in_dram) {
  const bool is_one_stream = in_dram.stride == 0 || in_dram.bytes >= kRowsInALongRun * machine_.dram.row_bytes;
  const int64_t width = machine_.dma.burst_bytes;
  const int64_t bytes = is_one_stream ? width : in_dram.bytes;
  const int64_t stride = is_one_stream ? width : std::abs(in_dram.stride);
  const auto [entry, is_new] = known_.try_emplace({bytes, stride});
  if (!is_new) return entry->second;
  DramBanks banks(machine_);
  std::queue<int64_t> in_flight;
  const int64_t warm_up = std::min(machine_.dma.outstanding, kBurstsSampled);
  int64_t issued = 0;
  int64_t landed = 0;
  int64_t warm_at = 0;
  for (int64_t burst = 0, run = 0, done = 0; burst < warm_up + kBurstsSampled; ++burst, ++issued) {
    if (burst == warm_up) warm_at = landed;
    if (std::ssize(in_flight) == machine_.dma.outstanding) {
      issued = std::max(issued, in_flight.front());
      in_flight.pop();
    }
    const int64_t address = run * stride + done;
    const int64_t size = std::min(bytes - done, width - address % width);
    const int64_t answered = banks.serve(address, size, issued).cycle + 2 * machine_.interconnect.latency;
    landed = std::max(landed, answered) + (answered > landed ? 0 : ceil_div(size, machine_.interconnect.bytes_per_cycle));
    in_flight.push(landed + 2);
    done = (done + size) % bytes;
    run += done == 0 ? 1 : 0;
  }
  return entry->second = static_cast<double>(landed - warm_at) / kBurstsSampled;
}

Effort TransferPrices::with_dram(const Runs& in_dram) {
  const double bursts = in_dram.blocks(machine_.dma.burst_bytes);
  const double on_the_bus = in_dram.blocks(machine_.dram.burst_bytes) * static_cast<double>(machine_.dram.burst_bytes);
  const double sampled = cycles_of_a_burst(in_dram) * (in_dram.stride == 0 ? in_dram.count * static_cast<double>(in_dram.bytes) / static_cast<double>(machine_.dma.burst_bytes) : bursts);
  return {.cycles = std::max(bursts + static_cast<double>(machine_.dma.setup_cycles), sampled),
          .latency = machine_.dram_round_trip(),
          .dram_cycles = stream_cycles(on_the_bus, machine_),
          .lines = in_dram.blocks(machine_.tcm.bank_bytes)};
}

Effort TransferPrices::of(Transfer transfer) {
  transfer.simplify();
  const Runs read = runs_of(transfer, transfer.source, &TransferAxis::source_stride);
  const Runs written = runs_of(transfer, transfer.destination, &TransferAxis::destination_stride);
  const bool loads = !transfer.fills && is_dram(transfer.source);
  const bool stores = is_dram(transfer.destination);
  Effort effort = loads || stores ? with_dram(loads ? read : written) : price_tcm_transfer(written, machine_);
  if (loads && stores) {
    effort += with_dram(written);
    effort.latency *= 2;
  }
  if (transfer.is_indexed) effort.cycles += read.count;
  return effort;
}

}  // namespace hexlane::cost

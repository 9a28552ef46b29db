#include "hw/stress/transfers.h"

#include "hw/stress/values.h"
#include "isa/address_spaces.h"

namespace hexlane::stress {
namespace {

constexpr int64_t kIndices = 12;

Interval all_that_is_read(const Transfer& transfer, const IndexList& indices) {
  return (transfer.is_indexed ? transfer.over_all(indices.rows) : transfer).source_extent();
}

int64_t count_bursts(const Transfer& transfer, int64_t burst_bytes) {
  return transfer.total_bytes() / transfer.run_bytes * (transfer.run_bytes / burst_bytes + 1);
}

}  // namespace

std::vector<Use> Chain::uses() const {
  std::vector<Use> all;
  for (const Transfer& transfer : transfers) {
    if (transfer.is_indexed) all.push_back({indices.range(0, transfer.axes[0].count)});
    if (!transfer.fills) all.push_back({all_that_is_read(transfer, indices)});
    all.push_back({transfer.destination_extent(), true});
  }
  return all;
}

bool Chain::is_legal(const Workspace& space) const {
  const std::vector<Use> all = uses();
  return std::ranges::all_of(all, [&](const Use& use) {
    const auto races = [&](const Use& other) {
      return other.writes != use.writes && other.range.overlaps(use.range);
    };
    const bool exists = space.tcm.contains(use.range) || space.scratch.contains(use.range) ||
                        (!use.writes && space.noise.contains(use.range));
    return exists && std::ranges::none_of(all, races);
  });
}

int64_t Chain::guess_cycles(const Machine& machine) const {
  int64_t cycles = 0;
  for (const Transfer& transfer : transfers) {
    const bool uses_dram = is_dram(transfer.destination) || (!transfer.fills && is_dram(transfer.source));
    const double burst_cycles = static_cast<double>(machine.dma.burst_bytes) / machine.dram_bytes_per_cycle();
    const auto pace = static_cast<int64_t>(uses_dram ? std::clamp(burst_cycles, 1.0, 8.0) : 1);
    cycles += count_bursts(transfer, machine.dma.burst_bytes) * pace + 16;
  }
  return cycles;
}

ChainDrawer::ChainDrawer(Workspace& space)
    : space_(space),
      dice_(space.dice),
      burst_(space.machine.dma.burst_bytes),
      pool_(space.preload_noise(std::min<int64_t>({space.tcm.size() / 4, 48 * burst_, 1 << 14}), 1)) {}

IndexList ChainDrawer::draw_indices() {
  const DataType type = dice_.pick({DataType::kI32, DataType::kU32, DataType::kI64});
  const int64_t rows =
      dice_.chance(0.1) ? dice_.pick<int64_t>({kMaxIndexedRows, 1 << 16, 5000}) : dice_.scaled(40);
  const auto index = [&]() -> uint64_t {
    const auto edge = dice_.pick<int64_t>({0, -1, rows - 1, rows, -rows, -rows - 1, INT32_MIN, INT32_MAX});
    const int64_t low = dice_.chance(0.3) ? edge : dice_.between(dice_.chance(0.3) ? -rows : 0, rows - 1);
    return dice_.chance(0.3) ? static_cast<uint32_t>(low) | dice_.word() << 32 : low;
  };
  return {space_.preload(byte_size(type, kIndices), byte_size(type), byte_size(type), index).begin, type,
          rows};
}

int64_t ChainDrawer::draw_stride(int64_t dense) {
  const int64_t line = space_.machine.tcm.bank_bytes;
  const int64_t stride = dice_.pick({dense, dense, dense + dice_.scaled(2 * burst_), round_up(dense, burst_),
                                     dice_.between(0, dense), int64_t{0}, line * space_.machine.tcm.banks,
                                     dense + dice_.scaled(1 << 16)});
  return std::min<int64_t>(stride, INT32_MAX) * (dice_.chance(0.25) ? -1 : 1);
}

Transfer ChainDrawer::draw_shape(bool is_indexed, int64_t most_bursts) {
  Transfer transfer{.axes = std::vector<TransferAxis>(kDescriptorAxes),
                    .fills = !is_indexed && dice_.chance(0.15),
                    .is_indexed = is_indexed};
  const int64_t longest = dice_.pick({int64_t{8}, burst_, 2 * burst_, 4 * burst_, most_bursts * burst_});
  transfer.run_bytes = dice_.size(std::min(longest, most_bursts * burst_), burst_);
  for (TransferAxis& axis : transfer.axes) {
    const bool picks_rows = is_indexed && &axis == transfer.axes.data();
    const int64_t most = std::max<int64_t>(1, most_bursts / count_bursts(transfer, burst_));
    const int64_t count = picks_rows
                              ? dice_.between(1, std::min(most, kIndices))
                              : dice_.between(1, std::min<int64_t>(most, dice_.pick({1, 3, 3, 5, 40})));
    if (count > 1 || picks_rows) {
      axis = {count, draw_stride(transfer.source_extent().size()),
              draw_stride(transfer.destination_extent().size())};
    } else if (dice_.chance(0.2)) {
      axis = {1, static_cast<int32_t>(draw_integer(dice_, 32)),
              static_cast<int32_t>(draw_integer(dice_, 32))};
    }
  }
  return transfer;
}

std::optional<Transfer> ChainDrawer::draw_transfer(const IndexList& indices, int64_t most_bursts) {
  Transfer transfer = draw_shape(indices.rows > 0 && dice_.chance(0.8), most_bursts);
  const Interval read = all_that_is_read(transfer, indices);
  const Interval written = transfer.destination_extent();
  const Interval from =
      dice_.pick({pool_, pool_, pool_, space_.tcm, space_.noise, space_.noise, space_.scratch});
  const Interval to = dice_.pick({space_.tcm, space_.tcm, space_.scratch});
  if (read.size() > from.size() || written.size() > to.size() / 2) return std::nullopt;
  transfer.source = transfer.fills ? static_cast<int64_t>(dice_.word() | 1)
                                   : space_.place_on_written(from, read.size()).begin - read.begin;
  transfer.destination = space_.place_result(to, written.size()).begin - written.begin;
  return transfer;
}

Chain ChainDrawer::draw() {
  Chain chain;
  if (space_.repertoire.draws(Op::kDmaIndex) && dice_.chance(0.25)) {
    if (indices_.rows == 0 || dice_.chance(0.6)) indices_ = draw_indices();
    chain.indices = indices_;
  }
  const size_t length = dice_.pick<int64_t>({1, 1, 1, 2, 3, kDescriptorSlots});
  for (int failures = 0; chain.transfers.empty() || (chain.transfers.size() < length && failures < 32);) {
    // Some are long enough to have as many bursts in flight as the engine allows.
    const int64_t most_bursts = dice_.chance(0.06)
                                    ? std::min<int64_t>(3 * space_.machine.dma.outstanding, 400)
                                    : dice_.pick({2, 8, 24});
    if (const auto transfer = draw_transfer(chain.indices, most_bursts)) {
      chain.transfers.push_back(*transfer);
      if (chain.is_legal(space_)) continue;
      chain.transfers.pop_back();
    }
    ++failures;
  }
  return chain;
}

}  // namespace hexlane::stress

#include "compiler_bridge/schedule/descriptor_pool.h"

#include <functional>
#include <utility>

namespace hexlane::schedule {
namespace {

// Calls `visit` with pieces of the transfer that each fit one descriptor. None is larger than TCM.
void split_transfer(Transfer transfer, const std::function<void(Transfer)>& visit) {
  transfer.simplify();
  const bool is_describable = transfer.axes.size() <= kDescriptorAxes &&
                              std::ranges::all_of(transfer.axes, [](const TransferAxis& axis) {
                                return fits_int32(axis.source_stride) && fits_int32(axis.destination_stride);
                              });
  if (is_describable) {
    visit(std::move(transfer));
    return;
  }
  const TransferAxis outer = transfer.axes.back();
  transfer.axes.pop_back();
  for (int64_t at = 0; at < outer.count; ++at) {
    split_transfer(transfer, visit);
    if (!transfer.fills) transfer.source += outer.source_stride;
    transfer.destination += outer.destination_stride;
  }
}

}  // namespace

// The descriptor that loads a page comes first.
DescriptorPool::DescriptorPool(int64_t address, Interval room) : address_(address), room_(room) {
  if (room.size() == 0) return;
  const DescriptorBytes loader = encode_descriptor({{.run_bytes = page_bytes()}});
  bytes_.assign(loader.begin(), loader.end());
  bytes_.resize(page_begin_ = kRegionAlignment);
}

void DescriptorPool::turn_page_if_half_full() {
  if (room_.size() == 0 || 2 * (std::ssize(bytes_) - page_begin_) <= page_bytes()) return;
  bytes_.resize(page_begin_ = std::max(page_begin_ + page_bytes(), round_up(std::ssize(bytes_), kRegionAlignment)));
  offsets_.clear();
  ++pages_;
}

Interval DescriptorPool::page_in_tcm() const {
  const int64_t begin = room_.begin + pages_ % 2 * page_bytes();
  return {begin, begin + page_bytes()};
}

Transfer DescriptorPool::page_load() const { return {address_ + page_begin_, page_in_tcm().begin, page_bytes()}; }

Step DescriptorPool::page_load_step(int layer) const {
  return {Op::kDmaStart, layer, 0, 0, {address_, page_load().source, page_load().destination}};
}

std::vector<Step> DescriptorPool::steps_for(const Transfer& transfer, int layer) {
  std::vector<Step> steps;
  split_transfer(transfer, [&](Transfer piece) {
    const int64_t source = piece.fills ? 0 : std::exchange(piece.source, 0);
    const int64_t destination = std::exchange(piece.destination, 0);
    const auto [entry, is_new] = offsets_.emplace(encode_descriptor({piece}), std::ssize(bytes_));
    if (is_new) bytes_.insert(bytes_.end(), entry->first.begin(), entry->first.end());
    const int64_t in_page = entry->second - page_begin_;
    const int64_t address = in_page < page_bytes() ? page_in_tcm().begin + in_page : address_ + entry->second;
    steps.push_back({Op::kDmaStart, layer, 0, 0, {address, source, destination}});
  });
  return steps;
}

DramRegion DescriptorPool::region() const {
  Bytes all = bytes_;
  all.resize(std::max(std::ssize(all), page_begin_ + page_bytes()));
  return {.kind = DramRegion::Kind::kConstant,
          .name = "#descriptors",
          .address = address_,
          .bytes = std::ssize(all),
          .contents = Blob(all)};
}

}  // namespace hexlane::schedule

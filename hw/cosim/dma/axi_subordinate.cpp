#include "hw/cosim/dma/axi_subordinate.h"

namespace hexlane::cosim {
namespace {

// A channel stops being ready at this many, so that a manager that runs wild cannot use up the host's memory.
constexpr size_t kMostAxiBacklog = 1 << 18;

}  // namespace

AxiSubordinate::AxiSubordinate(Rig& rig, Block& block, Owner owner)
    : rig_(rig),
      owner_(std::move(owner)),
      bus_bytes_(rig.run.machine.dma.burst_bytes),
      read_address_(block, "ar", owner_.fail),
      write_address_(block, "aw", owner_.fail),
      write_channel_(block, "w", owner_.fail),
      write_data_(write_channel_.bind("data", 8 * bus_bytes_)),
      write_strobes_(write_channel_.bind("strb", bus_bytes_)),
      write_last_(write_channel_.bind("last", 1)),
      read_valid_(block.input("axi_rvalid_i", 1)),
      read_ready_(block.output("axi_rready_o", 1)),
      read_id_(block.input("axi_rid_i", AxiAddressChannel::kIdBits)),
      read_data_(block.input("axi_rdata_i", 8 * bus_bytes_)),
      read_last_(block.input("axi_rlast_i", 1)),
      read_only_(block.input("axi_ruser_i", 1)),
      response_valid_(block.input("axi_bvalid_i", 1)),
      response_ready_(block.output("axi_bready_o", 1)),
      response_id_(block.input("axi_bid_i", AxiAddressChannel::kIdBits)) {
  for (const DramRegion& region : rig.run.program.regions) {
    if (region.bytes > 0) regions_.emplace(region.range().end, &region);
  }
}

void AxiSubordinate::drive(Cycle cycle) {
  read_address_.set_ready(read_beats_.size() < kMostAxiBacklog && !rig_.holds_back());
  write_address_.set_ready(writes_.size() < kMostAxiBacklog && !rig_.holds_back());
  write_channel_.set_ready(write_beats_.size() < kMostAxiBacklog && !rig_.holds_back());
  if (!offers_read_) drive_read_data(cycle);
  if (!offers_response_) drive_response(cycle);
}

void AxiSubordinate::drive_read_data(Cycle cycle) {
  offers_read_ = !read_beats_.empty() && read_beats_.front().back_at <= cycle + 1 && !rig_.holds_back();
  read_valid_.set_bit(0, offers_read_);
  if (!offers_read_) return;
  const ReadBeat& beat = read_beats_.front();
  read_id_.set(beat.id);
  std::ranges::copy(beat.data, read_data_.bytes(0, bus_bytes_).begin());
  read_last_.set_bit(0, beat.is_last);
  read_only_.set_bit(0, beat.is_read_only);
}

void AxiSubordinate::drive_response(Cycle cycle) {
  offers_response_ = whole_writes_ > 0 && writes_.front().back_at <= cycle + 1 && !rig_.holds_back();
  response_valid_.set_bit(0, offers_response_);
  if (offers_response_) response_id_.set(writes_.front().burst.id);
}

// A cycle's write goes to DRAM before its read, as in the model.
void AxiSubordinate::observe() {
  if (offers_read_ && read_ready_.is_set()) {
    read_beats_.pop_front();
    offers_read_ = false;
  }
  if (offers_response_ && response_ready_.is_set()) {
    writes_.pop_front();
    --whole_writes_;
    offers_response_ = false;
  }
  if (write_address_.sample()) writes_.push_back({checked(write_address_.burst(), "write")});
  if (write_channel_.sample()) {
    const auto data = write_data_.bytes(0, bus_bytes_);
    const auto strobes = write_strobes_.bytes(0, bus_bytes_ / 8);
    write_beats_.push_back(
        {{data.begin(), data.end()}, {strobes.begin(), strobes.end()}, write_last_.is_set()});
  }
  for (; whole_writes_ < writes_.size() && !write_beats_.empty(); write_beats_.pop_front()) {
    Write& write = writes_[whole_writes_];
    store(write, write_beats_.front());
    if (++write.beats_done == write.burst.beats) ++whole_writes_;
  }
  if (read_address_.sample()) begin_read(checked(read_address_.burst(), "read"));
}

AxiBurst AxiSubordinate::checked(const AxiBurst& burst, std::string_view direction) const {
  if (const std::string_view rule = burst.broken_rule(bus_bytes_); !rule.empty()) {
    owner_.fail(fmt::format("AXI violation: the {} of {} x {} bytes at {:#x} {}", direction, burst.beats,
                            burst.beat_bytes, static_cast<uint64_t>(burst.address), rule));
  }
  return burst;
}

// Beats that follow each other within a descriptor's bytes, or within the bus's, are one access of DRAM.
bool AxiSubordinate::ends_access(const AxiBurst& burst, int64_t beat) const {
  const int64_t end = burst.beat(beat).end;
  return beat + 1 == burst.beats || burst.beat(beat + 1).begin != end ||
         end % std::max<int64_t>(bus_bytes_, kDescriptorBytes) == 0;
}

void AxiSubordinate::begin_read(const AxiBurst& burst) {
  bool meets_region = false;
  for (int64_t first = 0, last = 0; last < burst.beats; ++last) {
    read_beats_.push_back({0, burst.id, Bytes(bus_bytes_), last + 1 == burst.beats});
    meets_region |= load(burst.beat(last), read_beats_.back());
    if (!ends_access(burst, last)) continue;
    const Interval range{burst.beat(first).begin, burst.beat(last).end};
    Cycle back_at = is_dram(range.begin) ? owner_.access(range, false) : 0;
    for (auto beat = read_beats_.rbegin(); first <= last; ++first) (beat++)->back_at = back_at--;
  }
  if (!meets_region)
    owner_.fail(fmt::format("stray read of address {:#x}: no DRAM region holds any of it", burst.address));
}

// False if no region holds any of the range.
bool AxiSubordinate::load(Interval range, ReadBeat& beat) const {
  bool meets_region = false;
  for (auto entry = regions_.upper_bound(range.begin);
       entry != regions_.end() && entry->second->address < range.end; ++entry) {
    const Interval part{std::max(range.begin, entry->second->address), std::min(range.end, entry->first)};
    std::memcpy(&beat.data[part.begin % bus_bytes_], rig_.actual.readable(0, part), part.size());
    beat.is_read_only &= !entry->second->is_writable();
    meets_region = true;
  }
  return meets_region;
}

void AxiSubordinate::store(Write& write, const WriteBeat& beat) {
  const auto violation = [&](const std::string& what) {
    owner_.fail(fmt::format("AXI violation: beat {} of {} of the write at {:#x} {}", write.beats_done + 1,
                            write.burst.beats, write.burst.address, what));
  };
  if (beat.is_last != (write.beats_done + 1 == write.burst.beats))
    violation(fmt::format("has axi_wlast_o {}", beat.is_last ? "high" : "low"));
  const Interval range = write.burst.beat(write.beats_done);
  for (int64_t lane = 0; lane < bus_bytes_; ++lane) {
    if (((beat.strobes[lane / 8] >> (lane % 8)) & 1) == 0) continue;
    const int64_t address = (range.begin & -bus_bytes_) + lane;
    const Interval byte{address, address + 1};
    if (!range.contains(byte)) violation(fmt::format("strobes lane {}, which is outside the transfer", lane));
    if (!is_dram(address)) violation("is not in DRAM");
    write.first_writer = std::min(write.first_writer, owner_.land(address, beat.data[lane]));
    *rig_.actual.writable(0, byte) = beat.data[lane];
    write.unsent = {write.unsent.size() == 0 ? address : write.unsent.begin, byte.end};
  }
  if (write.unsent.size() > 0 && ends_access(write.burst, write.beats_done))
    write.back_at = std::max(write.back_at, owner_.access(std::exchange(write.unsent, {}), true));
}

bool AxiSubordinate::owes_response(int64_t before_writer) const {
  return std::ranges::any_of(writes_, [&](const Write& write) { return write.first_writer < before_writer; });
}

}  // namespace hexlane::cosim

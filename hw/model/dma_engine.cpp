#include "hw/model/dma_engine.h"

#include <utility>

#include "isa/support/random.h"

namespace hexlane::model {
namespace {

int64_t offset_address(int64_t address, int64_t offset) {
  const __int128 sum = static_cast<__int128>(address) + offset;
  if (sum < 0 || sum >= kAddressLimit) fault("address {:#x} + {:#x} is out of range", address, offset);
  return static_cast<int64_t>(sum);
}

}  // namespace

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, Run& run, Identity identity, int64_t engine,
                     Tokens& tokens, Tcm& tcm, Target<DramRequest>& interconnect)
    : QueuedUnit(name, run, std::move(identity), Unit::kDma, run.machine.dma.queue_depth, tokens),
      tcm_("tcm", tcm),
      dram_("dram", interconnect),
      planner_(run.machine, run.substitutes != nullptr),
      reads_{.requester = {Unit::kDma, engine}},
      writes_{.requester = {Unit::kDma, engine}},
      place_free_at_(run.machine.dma.outstanding) {
  keep_in_step_for_dram();
}

Cycle DmaEngine::advance(Cycle horizon) {
  while (true) {
    const Cycle read_at = next_read_at();
    const Cycle write_at = next_write_at();
    if (std::min(read_at, write_at) >= horizon) return std::min(read_at, write_at);
    if (write_at <= read_at) {
      const size_t signals = signals_.size();
      step_write_side(horizon);
      // Whoever a signal wakes has to act before this engine goes further.
      if (signals_.size() < signals) horizon = std::min(horizon, write_at + 1);
    } else {
      step_read_side(horizon);
    }
  }
}

void DmaEngine::delayed(Cycle until, std::optional<Stall> cause) {
  if (until <= now_) return;
  if (cause) count_stall(layer_, *cause, until - now_);
  now_ = until;
}

Cycle DmaEngine::next_read_at() {
  if (!reads_.granted()) return reads_.cycle;
  if (moving_) return place_free_at_.empty() ? kNever : std::max(now_, place_free_at_.front());
  return chain_ ? now_ : next_command_at();
}

Cycle DmaEngine::next_write_at() const {
  if (!writes_.granted()) return writes_.cycle;
  return in_flight_.empty() ? kNever : std::max(write_free_at_, in_flight_.front().ready_at);
}

void DmaEngine::step_read_side(Cycle horizon) {
  if (moving_ && moving_->transfer.is_indexed && !moving_->timed_row) {
    read_index(*moving_, horizon);
  } else if (moving_) {
    issue_burst(*moving_, horizon);
  } else if (chain_) {
    fetch_descriptor(*chain_, horizon);
  } else {
    execute(take_command());
  }
}

void DmaEngine::execute(const Command& command) {
  if (command.op == Op::kDmaStart) {
    chain_ = {offset_address(command.values[0], 0), command.values[1], command.values[2]};
    return;
  }
  if (command.op == Op::kDmaIndex) set_indices(command);
  if (command.op == Op::kDmaSignal) {
    signals_.emplace_back(command.selector, prepare_signal());
    in_flight_.push_back({{}, now_, layer_});
  }
  delayed(now_ + 1, Stall::kSetup);
}

void DmaEngine::set_indices(const Command& command) {
  const auto [address, number, rows] = command.values;
  const auto is = [&](DataType type) { return number == static_cast<int64_t>(type); };
  if (!is(DataType::kI32) && !is(DataType::kU32) && !is(DataType::kI64))
    fault("indices must be i32, u32 or i64, not of type {}", number);
  if (rows < 1 || rows > kMaxIndexedRows)
    fault("a table has from 1 to {} rows, not {}", kMaxIndexedRows, rows);
  indices_ = {offset_address(address, 0), static_cast<DataType>(number), rows};
  if (address % byte_size(indices_.type) != 0)
    fault("address {:#x} is not aligned to {}", address, byte_size(indices_.type));
}

// On success, `now_` is the cycle of the last grant.
bool DmaEngine::read_tcm(Interval range, Cycle horizon) {
  if (reads_.granted()) {
    planner_.begin(reads_);
    planner_.add_lines(range.begin, range.size());
    reads_.cycle = now_;
  }
  if (!claim(tcm_, reads_, horizon)) return false;
  delayed(reads_.cycle - 1, Stall::kBankConflict);
  run_.counters(layer_).tcm.of(Unit::kDma) +=
      {.read_bytes = range.size(), .conflict_cycles = reads_.lost_cycles};
  return true;
}

bool DmaEngine::is_cached(int64_t address, const DescriptorBytes& bytes) {
  const std::pair entry(address, bytes);
  const bool found = std::erase(cache_, entry) > 0;
  cache_.push_back(entry);
  if (std::ssize(cache_) > machine_.dma.descriptor_cache) cache_.pop_front();
  return found;
}

void DmaEngine::fetch_descriptor(Chain& chain, Cycle horizon) {
  const Interval range{chain.next_descriptor, chain.next_descriptor + kDescriptorBytes};
  if (range.begin % kDescriptorBytes != 0)
    fault("descriptor address {:#x} is not aligned to {}", range.begin, kDescriptorBytes);
  const DramRegion* region = run_.memory.check(range, false);
  if (region == nullptr && !read_tcm(range, horizon)) return;
  if (!run_.memory.is_known(core(), range)) {
    refuse("the descriptor at {:#x} depends on tensor values, which --timing-only does not compute",
           range.begin);
  }
  const Cycle began = now_;
  const auto bytes = load_as<DescriptorBytes>(run_.memory.readable(core(), range));
  if (region == nullptr) {
    delayed(now_ + machine_.tcm.latency, Stall::kSetup);
  } else if (!is_cached(range.begin, bytes)) {
    delayed(access_dram(dram_, range, false, now_, layer_), Stall::kSetup);
  }
  if (region == nullptr || region->is_writable()) {
    note_access();
    log_.add({{range.begin, range.size()}}, false, static_cast<int32_t>(packet_));
    count_dram_use(region, range.size(), false);
  }
  Descriptor descriptor;
  try {
    descriptor = decode_descriptor(bytes);
  } catch (const InputError& error) {
    fault("address {:#x}: {}", range.begin, error.what());
  }
  const Cycle first_index = descriptor.transfer.is_indexed ? machine_.tcm.latency : 0;
  begin_transfer(std::move(descriptor.transfer), chain);
  delayed(now_ + machine_.dma.setup_cycles + first_index, Stall::kSetup);
  mark_active(layer_, began, now_);
  chain.next_descriptor = offset_address(descriptor.next, 0);
  if (descriptor.next == 0) chain_.reset();
}

void DmaEngine::begin_transfer(Transfer transfer, const Chain& chain) {
  if (!transfer.fills) transfer.source = offset_address(transfer.source, chain.source_offset);
  transfer.destination = offset_address(transfer.destination, chain.destination_offset);
  check_time_left(transfer.total_bytes() / transfer.run_bytes);
  if (!transfer.is_indexed) {
    run_.memory.transfer(core(), transfer);
  } else if (indices_.rows == 0) {
    fault("an indexed descriptor needs a dma.index before it");
  } else {
    run_.memory.transfer(core(), transfer, indices_);
  }
  log_accesses(transfer);
  RunCursor run(transfer);
  for (bool more = !run_.options.observers.empty() || run_.substitutes != nullptr; more; more = run.next()) {
    report_write({run.destination(), run.destination() + transfer.run_bytes},
                 transfer.fills || transfer.is_indexed ? std::nullopt : std::optional(run.source()));
  }
  moving_ = {std::move(transfer), std::move(run)};
}

// An indexed transfer counts as reading all of its table, so that a race does not depend on the indices.
void DmaEngine::log_accesses(const Transfer& transfer) {
  if (log_.is_long()) check_accesses();
  note_access();
  const auto packet = static_cast<int32_t>(packet_);
  if (transfer.is_indexed) {
    const Interval list = indices_.range(0, transfer.axes[0].count);
    log_.add({{list.begin, list.size()}}, false, packet);
  }
  if (!transfer.fills) {
    const DramRegion* region = run_.memory.check({transfer.source, transfer.source + 1}, false);
    if (region == nullptr || region->is_writable())
      log_.add((transfer.is_indexed ? transfer.over_all(indices_.rows) : transfer).sources(), false, packet);
    count_dram_use(region, transfer.total_bytes(), false);
  }
  log_.add(transfer.destinations(), true, packet);
  count_dram_use(run_.memory.check(transfer.destination_extent(), true), transfer.total_bytes(), true);
}

// The cost must not depend on the index, so the run is timed as if it came from a random row.
void DmaEngine::read_index(Moving& moving, Cycle horizon) {
  delayed(place_free_at_.front(), Stall::kMemory);
  if (!read_tcm(indices_.range(moving.run.position(), 1), horizon)) return;
  moving.timed_row = static_cast<int64_t>(random_word(0, indices_read_++) % indices_.rows);
  mark_active(layer_, now_, now_ + 1);
  count_busy(layer_, 1);
  ++now_;
}

void DmaEngine::issue_burst(Moving& moving, Cycle horizon) {
  const int64_t source =
      (moving.timed_row ? moving.run.source_in_row(*moving.timed_row) : moving.run.source()) +
      moving.done_bytes;
  const int64_t destination = moving.run.destination() + moving.done_bytes;
  const bool from_dram = !moving.transfer.fills && is_dram(source);
  const int64_t width = machine_.dma.burst_bytes;
  const int64_t bytes = std::min(moving.transfer.run_bytes - moving.done_bytes,
                                 width - ((from_dram ? source : destination) & (width - 1)));
  delayed(place_free_at_.front(), Stall::kMemory);
  Cycle ready_at = now_ + 1;
  if (from_dram) {
    ready_at = access_dram(dram_, {source, source + bytes}, false, now_, layer_);
  } else if (!moving.transfer.fills) {
    if (!read_tcm({source, source + bytes}, horizon)) return;
    ready_at = now_ + machine_.tcm.latency;
  }
  place_free_at_.pop_front();
  in_flight_.push_back({{destination, destination + bytes}, ready_at, layer_});
  mark_active(layer_, now_, ready_at);
  count_busy(layer_, 1);
  ++now_;
  moving.done_bytes += bytes;
  if (moving.done_bytes < moving.transfer.run_bytes) return;
  moving.done_bytes = 0;
  moving.timed_row.reset();
  if (!moving.run.next()) moving_.reset();
}

void DmaEngine::step_write_side(Cycle horizon) {
  const Burst& burst = in_flight_.front();
  const Cycle at = std::max(write_free_at_, burst.ready_at);
  if (burst.destination.size() == 0) {
    auto& [token, signal] = signals_.front();
    signal.seen_at = landed_at_ = std::max(landed_at_, at);
    tokens_.post(token, std::move(signal));
    signals_.pop_front();
    in_flight_.pop_front();
    return;
  }
  Cycle landed = 0;
  if (is_dram(burst.destination.begin)) {
    landed = access_dram(dram_, burst.destination, true, at, burst.layer);
    write_free_at_ = at + 1;
  } else {
    if (writes_.granted()) {
      planner_.begin(writes_);
      planner_.add_lines(burst.destination.begin, burst.destination.size());
      writes_.cycle = at;
    }
    if (!claim(tcm_, writes_, horizon)) return;
    landed = write_free_at_ = writes_.cycle;
    run_.counters(burst.layer).tcm.of(Unit::kDma) +=
        {.write_bytes = burst.destination.size(), .conflict_cycles = writes_.lost_cycles};
  }
  landed_at_ = std::max(landed_at_, landed);
  place_free_at_.push_back(landed);
  mark_active(burst.layer, at, landed);
  in_flight_.pop_front();
}

void DmaEngine::mark_active(int layer, Cycle begin, Cycle end) {
  if (end <= active_until_) return;
  begin = std::max(begin, std::exchange(active_until_, end));
  run_.activity.mark(core(), Unit::kDma, begin, end);
  run_.spans.add(id(), Unit::kDma, layer, begin, end);
}

void DmaEngine::finish() {
  delayed(landed_at_, Stall::kMemory);
  hand_in(now_);
}

}  // namespace hexlane::model

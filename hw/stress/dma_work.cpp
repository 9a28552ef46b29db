#include "hw/stress/transfers.h"
#include "hw/stress/works.h"

namespace hexlane::stress {
namespace {

// A chain, and how its descriptors lie in memory.
struct StoredChain {
  Chain chain;
  std::vector<int64_t> addresses;
  int64_t source_offset = 0;
  int64_t destination_offset = 0;

  Descriptor descriptor(size_t at) const {
    Transfer transfer = chain.transfers[at];
    if (!transfer.fills) transfer.source -= source_offset;
    transfer.destination -= destination_offset;
    return {transfer, at + 1 < addresses.size() ? addresses[at + 1] : 0};
  }
};

Interval descriptor_at(int64_t address) { return {address, address + kDescriptorBytes}; }

class DmaWork : public Work {
 public:
  DmaWork(Workspace& space, std::vector<int> threads)
      : space_(space),
        dice_(space.dice),
        threads_(std::move(threads)),
        drawer_(space),
        indices_(space.machine.dma.engines) {}

  int64_t draw() override {
    engine_ = static_cast<uint8_t>(dice_.between(0, space_.machine.dma.engines - 1));
    cycles_ = 0;
    if (intact_.empty() || dice_.chance(0.55)) {
      start(store({drawer_.draw()}));
    } else if (dice_.chance(0.3)) {
      start(rewrite(intact_.back()));
    } else {
      start(moved(dice_.pick(intact_)));
    }
    if (dice_.chance(0.04)) flood();
    return cycles_;
  }

 private:
  int64_t round_trip() const {
    const Machine& machine = space_.machine;
    return static_cast<int64_t>(machine.cycles_in(machine.dram.latency_ns)) +
           2 * machine.interconnect.latency;
  }

  int64_t draw_offset(int64_t address) {
    return dice_.pick<int64_t>(
        {0, 0, address, dice_.with_sign(dice_.scaled(4096)), dice_.with_sign(dice_.bits(61))});
  }

  bool is_slot(int64_t address) const {
    return space_.tcm_slots.contains(descriptor_at(address)) ||
           space_.dram_slots.contains(descriptor_at(address));
  }

  // In a new constant, or in slots of TCM, of DRAM, or of both.
  StoredChain store(StoredChain stored) {
    const Transfer& first = stored.chain.transfers.front();
    stored.source_offset = draw_offset(first.fills ? 0 : first.source);
    stored.destination_offset = draw_offset(first.destination);
    const int64_t count = std::ssize(stored.chain.transfers);
    if (dice_.chance(0.45)) {
      space_.declare_descriptors(count, [&](int64_t address) {
        for (int64_t at = 0; at < count; ++at) stored.addresses.push_back(address + at * kDescriptorBytes);
        std::vector<Descriptor> descriptors(count);
        for (int64_t at = 0; at < count; ++at) descriptors[at] = stored.descriptor(at);
        return descriptors;
      });
      return intact_.emplace_back(std::move(stored));
    }
    const double tcm_share = dice_.pick({1.0, 1.0, 0.5, 0.0});
    for (int64_t at = 0; at < count; ++at) {
      const Interval slots = dice_.chance(tcm_share) ? space_.tcm_slots : space_.dram_slots;
      stored.addresses.push_back(slots.begin + next_slot_++ % kDescriptorSlots * kDescriptorBytes);
    }
    for (int64_t at = 0; at < count; ++at) write_slot(stored.addresses[at], stored.descriptor(at));
    return intact_.emplace_back(std::move(stored));
  }

  // An engine that remembers a descriptor must notice that one word of it has changed.
  StoredChain rewrite(StoredChain stored) {
    const int64_t at = dice_.between(0, std::ssize(stored.addresses) - 1);
    if (!is_slot(stored.addresses[at])) return stored;
    int64_t& bytes = stored.chain.transfers[at].run_bytes;
    bytes = dice_.between(1, bytes);
    write_slot(stored.addresses[at], stored.descriptor(at));
    return intact_.emplace_back(std::move(stored));
  }

  void write_slot(int64_t address, const Descriptor& descriptor) {
    std::erase_if(intact_,
                  [&](const StoredChain& old) { return std::ranges::count(old.addresses, address) > 0; });
    const DescriptorBytes bytes = encode_descriptor(descriptor);
    const bool is_in_tcm = space_.tcm_slots.contains(descriptor_at(address));
    const auto old = slots_.find(address);
    std::vector<int32_t> words;
    for (int32_t at = 0; at < kDescriptorBytes; at += 8) {
      if (is_in_tcm || old == slots_.end() || std::memcmp(&old->second[at], &bytes[at], 8) != 0)
        words.push_back(at);
    }
    slots_[address] = bytes;
    // A thread waits for each store to DRAM, so it only patches descriptors there.
    if ((is_in_tcm || words.size() <= 2) && dice_.chance(0.7)) {
      Step step = space_.begin({Actor::Kind::kThread, dice_.pick(threads_)});
      for (const int32_t at : words)
        step.add({Op::kStD, {step.hold(address), step.hold(load_as<int64_t>(&bytes[at]))}, at});
      step.uses.push_back({descriptor_at(address), true});
      space_.add(std::move(step));
      cycles_ += 16;
    } else {
      const Interval original =
          space_.declare_descriptors(1, [&](int64_t) { return std::vector{descriptor}; });
      space_.add(
          space_.copy(static_cast<int>(dice_.between(0, space_.machine.dma.engines - 1)), original, address));
      cycles_ += round_trip();
    }
  }

  // The same descriptors, with other offsets if those are legal.
  StoredChain moved(const StoredChain& stored) {
    StoredChain other = stored;
    const int64_t source_step = dice_.between(-200, 200);
    const int64_t destination_step = dice_.between(-2000, 2000);
    other.source_offset += source_step;
    other.destination_offset += destination_step;
    for (Transfer& transfer : other.chain.transfers) {
      if (!transfer.fills) transfer.source += source_step;
      transfer.destination += destination_step;
    }
    return other.chain.is_legal(space_) ? other : stored;
  }

  void start(const StoredChain& stored) {
    Step step = space_.begin({Actor::Kind::kDma, engine_});
    const IndexList& wanted = stored.chain.indices;
    IndexList& set = indices_[engine_];
    if (wanted.rows > 0 &&
        (wanted.address != set.address || wanted.type != set.type || wanted.rows != set.rows)) {
      set = wanted;
      step.add({Op::kDmaIndex,
                {engine_, step.hold(set.address), step.hold(static_cast<int64_t>(set.type)),
                 step.hold(set.rows)}});
    }
    step.add({Op::kDmaStart,
              {engine_, step.hold(stored.addresses.front()), step.hold(stored.source_offset),
               step.hold(stored.destination_offset)}});
    step.uses = stored.chain.uses();
    for (const int64_t address : stored.addresses) step.uses.push_back({descriptor_at(address)});
    space_.add(std::move(step));
    cycles_ += stored.chain.guess_cycles(space_.machine) + round_trip() / 4;
  }

  // More commands than the queue holds, behind the transfer that has just been started.
  void flood() {
    if (!space_.repertoire.draws(Op::kDmaSignal)) return;
    for (int64_t left = std::min<int64_t>(space_.machine.dma.queue_depth + 4, 200); left > 0; --left) {
      Step step = space_.begin({Actor::Kind::kDma, engine_});
      step.signals = true;
      space_.add(std::move(step));
      ++cycles_;
    }
  }

  Workspace& space_;
  Dice& dice_;
  std::vector<int> threads_;
  ChainDrawer drawer_;
  std::vector<IndexList> indices_;   // As each engine has them.
  std::vector<StoredChain> intact_;  // Those whose descriptors are still in memory.
  std::map<int64_t, DescriptorBytes> slots_;
  int64_t next_slot_ = 0;
  uint8_t engine_ = 0;
  int64_t cycles_ = 0;
};

}  // namespace

std::unique_ptr<Work> make_dma_work(Workspace& space, std::vector<int> threads) {
  return std::make_unique<DmaWork>(space, std::move(threads));
}

}  // namespace hexlane::stress

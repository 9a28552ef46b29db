#pragma once

#include <span>

#include "hw/model/decoded_program.h"
#include "hw/model/memory.h"

namespace hexlane::model {

// When a register can be read, and the packet that wrote it.
struct Readiness {
  Cycle cycle = 0;
  int64_t producer = -1;

  void wait_for(Cycle other_cycle, int64_t other_producer) {
    if (other_cycle > cycle) *this = {other_cycle, other_producer};
  }
};

using VectorFile = std::array<uint8_t, size_t{kVectorSlots + kSpareVectorSlots} * kMaxVectorBytes>;

// `ranges` are where the packet's accesses fall in `tcm`.
[[gnu::always_inline]] inline void execute_step(const VectorStep& step, uint8_t* file, size_t bytes,
                                                const int64_t* scalars, uint8_t* tcm,
                                                const Interval* ranges) {
  using enum VectorStep::Kind;
  uint8_t* d = file + step.d;
  const uint8_t* u = file + step.inputs[0];
  const uint8_t* v = file + step.inputs[1];
  if (step.kind == kCompute) {
    step.function(d, u, v, file + step.inputs[2],
                  static_cast<uint32_t>(scalars[step.scalar]) + step.immediate, bytes);
    return;
  }
  const std::span memory(tcm + ranges[step.access].begin, ranges[step.access].size());
  switch (step.kind) {
    case kLoad:
      std::memcpy(d, memory.data(), memory.size());
      if (memory.size() < bytes) std::memset(d + memory.size(), 0, bytes - memory.size());
      break;
    case kStore: std::memcpy(memory.data(), u, memory.size()); break;
    case kStoreWhere: store_where(memory.data(), u, v, bytes); break;
    case kGather: gather(d, memory, u, step.immediate, bytes); break;
    case kScatter: scatter(memory, u, v, step.immediate, bytes); break;
    default: std::memcpy(d, u, bytes);
  }
}

// A vector register file with its scoreboard. Its thread issues to it.
class VectorContext {
 public:
  explicit VectorContext(const Machine& machine)
      : bytes_(machine.vector.bytes),
        early_cycles_((machine.vector.early_distance - 1) * machine.vector.issue_interval) {}

  std::span<uint8_t> registers() { return {file_.data(), kVectorSlots * bytes_}; }
  std::span<const uint8_t> registers() const { return {file_.data(), kVectorSlots * bytes_}; }

  void wait_for_operands(const DecodedPacket& packet, Readiness& ready) const {
    if (slow_results_until_ > ready.cycle) {
      for_each_bit(packet.vector_reads,
                   [&](int slot) { ready.wait_for(ready_[slot].cycle, ready_[slot].producer); });
    }
    for_each_bit(packet.early_reads, [&](int slot) {
      if (ready_[slot].producer >= 0)
        ready.wait_for(ready_[slot].cycle + early_cycles_, ready_[slot].producer);
    });
  }

  void mark_results(const DecodedPacket& packet, int64_t index, Cycle issued_at) {
    const Cycle next_packet = issued_at + packet.interval;
    for_each_bit(packet.vector_writes, [&](int slot) { ready_[slot] = {next_packet, index}; });
    if (packet.load_delay == 0) return;
    ready_[std::countr_zero(packet.loaded)].cycle += packet.load_delay;
    slow_results_until_ = std::max(slow_results_until_, next_packet + packet.load_delay);
  }

  void execute(const DecodedPacket& packet, const int64_t* scalars, uint8_t* tcm, const Interval* ranges) {
    for (const VectorStep& step : packet.vector_steps)
      execute_step(step, file_.data(), bytes_, scalars, tcm, ranges);
  }

  int32_t extract(int vector, int64_t byte) const {
    return extract_word(&file_[vector * bytes_], byte, bytes_);
  }

 private:
  size_t bytes_;
  Cycle early_cycles_;
  Cycle slow_results_until_ = 0;
  std::array<Readiness, kVectorSlots> ready_;
  alignas(64) VectorFile file_{};
};

}  // namespace hexlane::model

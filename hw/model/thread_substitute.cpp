#include "hw/model/thread.h"

#include <utility>

namespace hexlane::model {
namespace {

bool has_scalar_access(const DecodedPacket& packet) {
  return !std::ranges::all_of(packet.accesses, &AccessStep::is_vector);
}

bool has_store(const DecodedPacket& packet, bool of_vector) {
  return std::ranges::any_of(packet.accesses, [&](const AccessStep& access) {
    return access.writes && access.is_vector == of_vector;
  });
}

}  // namespace

// The thread still executes the whole packet once it has issued, for the checker's memory and the observers.
Cycle Thread::run_with_substitute(Cycle horizon) {
  while (!halted_) {
    if (now_ >= horizon) return now_;
    const DecodedPacket& packet = run_.packets[packet_];
    switch (phase_) {
      case Phase::kPreparing:
        prepare(packet);
        phase_ = Phase::kAwaitingEarlierPackets;
        break;
      case Phase::kAwaitingEarlierPackets:
        if (stall_for_extract(packet)) break;
        if ((packet.command || has_scalar_access(packet)) && stall_for_accesses()) break;
        banks_.cycle = now_;
        phase_ = Phase::kClaimingScalarBanks;
        break;
      case Phase::kClaimingScalarBanks:
        if (has_scalar_access(packet) && !await_memory(packet, horizon)) return std::max(now_, banks_.cycle);
        phase_ = Phase::kOffering;
        break;
      case Phase::kOffering:
        if (!packet.has_vector || offer_vector_part(packet)) phase_ = Phase::kFinishing;
        break;
      case Phase::kFinishing:
        if (has_store(packet, false) && stall_for_accesses()) break;
        if (packet.command && !run_command(*packet.command)) return kNever;
        is_checker_ = has_store(packet, true);
        execute(packet);
        if (packet.extract) ready_[packet.extract->fields[0]].cycle = 0;
        phase_ = Phase::kPreparing;
        break;
    }
  }
  return kNever;
}

bool Thread::stall_for_extract(const DecodedPacket& packet) {
  int64_t producer = -1;
  for_each_bit(packet.scalar_reads & substitute_->awaited_scalars(), [&](int number) {
    // A later packet may have written the register again.
    const std::optional<Instruction>& extract = run_.packets[ready_[number].producer].extract;
    if (extract && std::cmp_equal(extract->fields[0], number)) producer = ready_[number].producer;
  });
  if (producer >= 0) stall_until(now_ + 1, Stall::kOperand, producer);
  return producer >= 0;
}

bool Thread::stall_for_accesses() {
  if (!substitute_->is_accessing()) return false;
  stall_until(now_ + 1, Stall::kMemory);
  return true;
}

bool Thread::offer_vector_part(const DecodedPacket& packet) {
  const std::optional<Stall> cause =
      substitute_->issue({packet_, layer_, scalars_.data(), ranges_.data()}, now_);
  if (!cause) return true;
  // The model's scoreboard only names the packet to blame in the profile.
  Readiness latest;
  if (cause == Stall::kOperand) context_->wait_for_operands(packet, latest);
  if (cause == Stall::kBankConflict) ++ledger_.tcm(true).conflict_cycles;
  stall_until(now_ + 1, *cause, latest.producer);
  return false;
}

}  // namespace hexlane::model

#include "hw/cosim/vector/rtl_vector.h"

namespace hexlane::cosim {
namespace {

constexpr int64_t kOpBits = 12;
constexpr int64_t kFieldBits = 5;
constexpr int64_t kScalarBits = 32;
constexpr int64_t kRegisterBits = 6;
constexpr int64_t kSlots = kMaxPacketSize;
constexpr int64_t kResultBuses = 10;
constexpr int64_t kMostWriteBackStages = 24;
constexpr std::array kStallCauses{Stall::kOperand, Stall::kBankConflict, Stall::kGather, Stall::kMemory};

}  // namespace

void RtlVector::check_machine(const Machine& machine) {
  const int64_t stages = (machine.vector.early_distance - 1) * machine.vector.issue_interval;
  if (stages <= kMostWriteBackStages) return;
  refuse(
      "the vector unit's RTL has at most {} write-back stages, but (vector.early_distance - 1) x "
      "vector.issue_interval is {}",
      kMostWriteBackStages, stages);
}

RtlVector::RtlVector(Rig& rig, Banks& banks, int64_t core, int64_t thread)
    : rig_(rig),
      banks_(banks),
      label_(fmt::format("{}vector context {}", rig.run.cores_in_use > 1 ? fmt::format("core {} ", core) : "",
                         thread)),
      bytes_(rig.run.machine.vector.bytes),
      ports_(PortMap(rig.run.machine).vector(thread)),
      block_(rig.bench.make(RtlBlock::kVector, fmt::format("core{}_vector{}", core, thread))),
      packet_valid_(block_->input("packet_valid_i", 1)),
      packet_ready_(block_->output("packet_ready_o", 1)),
      packet_op_(block_->input("packet_op_i", kSlots * kOpBits)),
      packet_fields_(block_->input("packet_fields_i", kSlots * kMaxFields * kFieldBits)),
      packet_s_(block_->input("packet_s_i", kSlots * kScalarBits)),
      packet_n_(block_->input("packet_n_i", kSlots * kScalarBits)),
      stall_(block_->output("stall_o", 2)),
      accessing_(block_->output("accessing_o", 1)),
      idle_(block_->output("idle_o", 1)),
      retire_valid_(block_->output("retire_valid_o", kResultBuses)),
      retire_packet_(block_->output("retire_packet_o", kResultBuses * kPacketNumberBits)),
      retire_register_(block_->output("retire_register_o", kResultBuses * kRegisterBits)),
      retire_data_(block_->output("retire_data_o", kResultBuses * bytes_ * 8)),
      extract_valid_(block_->output("extract_valid_o", 1)),
      extract_data_(block_->output("extract_data_o", kScalarBits)),
      tcm_(
          rig, banks, *block_, ports_, [this](const std::string& what) { fail(checker_.last_offer(), what); },
          [this](const LineRequest& request) { note_write(request); }),
      checker_(rig.run, core, [this](const Writer* packet, const std::string& what) { fail(packet, what); }) {
  banks.attach(*this, ports_.first);
}

void RtlVector::preset(std::span<const uint8_t> registers) {
  checker_.preset(registers);
  const Wire valid = block_->input("preset_valid_i", 1);
  const Wire number = block_->input("preset_register_i", kRegisterBits);
  const Wire data = block_->input("preset_data_i", bytes_ * 8);
  valid.set(1);
  for (int slot = 0; slot < model::kVectorSlots; ++slot) {
    const std::span<const uint8_t> value = registers.subspan(slot * bytes_, bytes_);
    number.set(slot);
    if (slot < kVectorRegisters) {
      std::ranges::copy(value, data.bytes(0, bytes_).begin());
    } else {
      for (int64_t at = 0; at < bytes_; ++at) data.set_bit(at, value[at] != 0);
    }
    block_->tick();
  }
  valid.set(0);
}

std::optional<Stall> RtlVector::issue(const Offer& offer, Cycle cycle) {
  if (!holds_packet_) {
    drive_packet(offer);
    checker_.offer(offer);
    holds_packet_ = true;
    is_asleep_ = false;
    progress_at_ = cycle;
  }
  ensure(cycle > turn_at_, "a thread offers its packet before its context's turn");
  banks_.give_turns(cycle, ports_.first);
  return verdict_;
}

void RtlVector::drive_packet(const Offer& offer) {
  packet_op_.set(0);
  int64_t slot = 0;
  for (const Instruction& instruction : rig_.run.program.packets[offer.packet].instructions) {
    const OpInfo& op = info(instruction.op);
    if (!op.is_vector()) continue;
    rig_.need_opcode(RtlBlock::kVector, op.op);
    const auto inputs = model::scalar_inputs(instruction);
    packet_op_.set_field(slot * kOpBits, kOpBits, static_cast<uint64_t>(op.op));
    for (int field = 0; field < kMaxFields; ++field)
      packet_fields_.set_field((slot * kMaxFields + field) * kFieldBits, kFieldBits,
                               instruction.fields[field]);
    packet_s_.set_field(slot * kScalarBits, kScalarBits,
                        static_cast<uint64_t>(offer.scalars[inputs[0]]) + instruction.immediate);
    packet_n_.set_field(slot * kScalarBits, kScalarBits, offer.scalars[inputs[1]]);
    ++slot;
  }
}

void RtlVector::take_turn(Cycle cycle) {
  turn_at_ = cycle;
  if (is_asleep_) return;
  packet_valid_.set(holds_packet_ ? 1 : 0);
  TcmTraffic traffic;
  const bool is_granted = tcm_.exchange(traffic);
  if (is_granted && !holds_packet_ && !is_accessing_)
    fail(checker_.last_offer(),
         "handshake violation: it uses TCM with no packet offered, after accessing_o fell");
  // Others can keep it from its banks for any time.
  if (traffic.conflict_cycles > 0 && !is_granted) progress_at_ = cycle;
  is_accessing_ = accessing_.is_set();
  if (!holds_packet_) return;
  verdict_ = kStallCauses[stall_.get()];
  if (!packet_ready_.is_set()) return;
  verdict_.reset();
  checker_.take();
  holds_packet_ = false;
  progress_at_ = cycle;
}

void RtlVector::note_write(const LineRequest& request) {
  const int64_t line_bytes = rig_.run.machine.tcm.bank_bytes;
  for (int64_t at = 0; at < line_bytes; ++at) {
    if (request.enables_byte(at)) written_.emplace_back(request.line * line_bytes + at, request.data[at]);
  }
}

// Results come before writes, so that a wrong one is blamed rather than the store to which it is forwarded.
void RtlVector::sample(Cycle cycle) {
  if (is_asleep_) return;
  tcm_.sample();
  sample_results();
  for (const auto& [address, value] : written_) checker_.land(address, value);
  if (!written_.empty()) progress_at_ = cycle;
  written_.clear();
  if (!is_accessing_) checker_.end_accesses();
  watch();
}

void RtlVector::sample_results() {
  for_each_bit(retire_valid_.get(), [&](int64_t bus) {
    checker_.retire(static_cast<int64_t>(retire_packet_.field(bus * kPacketNumberBits, kPacketNumberBits)),
                    static_cast<int>(retire_register_.field(bus * kRegisterBits, kRegisterBits)),
                    retire_data_.bytes(bus * bytes_, bytes_));
    progress_at_ = turn_at_;
  });
  if (!extract_valid_.is_set()) return;
  checker_.return_extract(static_cast<int32_t>(extract_data_.get()));
  progress_at_ = turn_at_;
}

void RtlVector::watch() {
  if (idle_.is_set() && !packet_valid_.is_set()) {
    checker_.fail_if_owed("missing retirement: idle_o is high");
    if (is_accessing_)
      fail(checker_.last_offer(), "handshake violation: idle_o and accessing_o are both high");
    is_asleep_ = true;
  }
  if (turn_at_ - progress_at_ <= kPatience) return;
  const std::string symptom = fmt::format("it hangs: nothing has happened since cycle {}", progress_at_);
  checker_.fail_if_owed(symptom);
  const std::string state = holds_packet_
                                ? fmt::format("packet_ready_o is low, with stall_o at {} ({})", stall_.get(),
                                              kStallNames[static_cast<size_t>(kStallCauses[stall_.get()])])
                                : "idle_o is still low";
  fail(checker_.last_offer(), fmt::format("{}, and {}", symptom, state));
}

void RtlVector::tick() {
  if (!is_asleep_) block_->tick();
}

void RtlVector::fail(const Writer* packet, const std::string& what) const {
  mismatch(label_, turn_at_, packet == nullptr ? "" : rig_.run.describe(packet->packet, packet->layer), what);
}

}  // namespace hexlane::cosim

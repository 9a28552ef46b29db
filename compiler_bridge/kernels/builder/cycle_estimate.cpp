#include "compiler_bridge/kernels/builder/cycle_estimate.h"

#include <algorithm>

#include "compiler_bridge/kernels/builder/dependences.h"
#include "compiler_bridge/kernels/builder/liveness.h"
#include "isa/packet_rules.h"
#include "isa/support/integers.h"

namespace hexlane::kernels {
namespace {

class Scoreboard {
 public:
  explicit Scoreboard(const Machine& machine) : machine_(machine) { ready_.fill(INT32_MIN); }

  cost::Effort effort() const { return {.cycles = static_cast<double>(now_ + skipped_), .lines = lines_}; }

  void run(std::span<const Packet> code) {
    for (size_t at = 0; at < code.size();) {
      const Packet& packet = code[at++];
      issue(packet);
      for (const Instruction& one : packet.instructions) {
        if (one.op != Op::kLoop0 && one.op != Op::kLoop1) continue;
        size_t length = 1;
        while (!code[at + length - 1].ends_loop[one.op == Op::kLoop0 ? 0 : 1]) ++length;
        repeat(code.subspan(at, length), one.immediate);
        at += length;
      }
    }
  }

 private:
  // The second trip stands for all the later ones.
  void repeat(std::span<const Packet> body, int64_t trips) {
    run(body);
    if (trips < 2) return;
    const int64_t cycles_before = now_ + skipped_;
    const double lines_before = lines_;
    run(body);
    skipped_ += (trips - 2) * (now_ + skipped_ - cycles_before);
    lines_ += static_cast<double>(trips - 2) * (lines_ - lines_before);
  }

  int64_t lines_of(OpClass kind) const {
    const int64_t in_a_vector = ceil_div(machine_.vector.bytes, machine_.tcm.bank_bytes);
    switch (kind) {
      case OpClass::kScalarLoad:
      case OpClass::kScalarStore: return 1;
      case OpClass::kVectorLoad:
      case OpClass::kVectorStore: return in_a_vector;
      case OpClass::kVectorUnaligned: return in_a_vector + 1;
      case OpClass::kVectorGather:
      case OpClass::kVectorScatter: return machine_.vector.gather_cycles;
      default: return 0;
    }
  }

  void issue(const Packet& packet) {
    const int64_t early = (machine_.vector.early_distance - 1) * machine_.vector.issue_interval;
    for_each_place(packet, &OperandSpec::read, [&](const OpInfo& op, const OperandSpec& operand, int place) {
      now_ = std::max(now_, ready_[place] + (reads_early(op, operand) ? early : 0));
    });
    int64_t cycles = machine_.scalar.issue_interval;
    bool is_indexed = false;
    for (const Instruction& instruction : packet.instructions) {
      const OpInfo& op = info(instruction.op);
      if (op.is_vector()) cycles = machine_.vector.issue_interval;
      lines_ += static_cast<double>(lines_of(op.op_class));
      is_indexed |= op.op_class == OpClass::kVectorGather || op.op_class == OpClass::kVectorScatter;
    }
    now_ += is_indexed ? std::max(cycles, machine_.vector.gather_cycles) : cycles;
    for_each_place(packet, &OperandSpec::written, [&](const OpInfo& op, const OperandSpec&, int place) {
      ready_[place] = now_ + result_delay(op, machine_, cycles);
    });
  }

  template <typename Visit>
  static void for_each_place(const Packet& packet, bool OperandSpec::* role, Visit visit) {
    for (const Instruction& instruction : packet.instructions) {
      const OpInfo& op = info(instruction.op);
      for (const OperandSpec& operand : op.operands) {
        if (!(operand.*role) || !(operand.is_scalar() || operand.is_vector_state())) continue;
        const int place = first_place(operand.kind) + instruction.fields[operand.field];
        visit(op, operand, place);
        if (operand.kind == OperandKind::kPair) visit(op, operand, place + 1);
      }
    }
  }

  const Machine& machine_;
  int64_t now_ = 0;
  int64_t skipped_ = 0;
  double lines_ = 0;
  std::array<int64_t, kRegisterPlaces> ready_{};
};

}  // namespace

cost::Effort price_code(std::span<const Packet> code, const Machine& machine) {
  Scoreboard scoreboard(machine);
  scoreboard.run(code);
  return scoreboard.effort();
}

}  // namespace hexlane::kernels

#include "compiler_bridge/kernels/builder/cycle_estimate.h"

#include <algorithm>

#include "compiler_bridge/kernels/builder/dependences.h"
#include "compiler_bridge/kernels/builder/liveness.h"
#include "isa/packet_rules.h"

namespace hexlane::kernels {
namespace {

class Scoreboard {
 public:
  explicit Scoreboard(const Machine& machine) : machine_(machine) { ready_.fill(INT32_MIN); }

  int64_t now() const { return now_; }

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
      is_indexed |= op.op_class == OpClass::kVectorGather || op.op_class == OpClass::kVectorScatter;
    }
    now_ += is_indexed ? std::max(cycles, machine_.vector.gather_cycles) : cycles;
    for_each_place(packet, &OperandSpec::written, [&](const OpInfo& op, const OperandSpec&, int place) {
      ready_[place] = now_ + result_delay(op, machine_, cycles);
    });
  }

 private:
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
  std::array<int64_t, kRegisterPlaces> ready_{};
};

}  // namespace

int64_t estimate_cycles(std::span<const Packet> code, const Machine& machine) {
  Scoreboard scoreboard(machine);
  int64_t skipped = 0;
  size_t loop_start = 0;
  int64_t trips = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    scoreboard.issue(code[at]);
    for (const Instruction& instruction : code[at].instructions) {
      if (instruction.op != Op::kLoop0) continue;
      loop_start = at + 1;
      trips = instruction.immediate;
    }
    if (!code[at].ends_loop[0] || trips < 2) continue;
    // The second trip stands for all the later ones.
    const int64_t before = scoreboard.now();
    for (size_t again = loop_start; again <= at; ++again) scoreboard.issue(code[again]);
    skipped += (trips - 2) * (scoreboard.now() - before);
  }
  return scoreboard.now() + skipped;
}

}  // namespace hexlane::kernels

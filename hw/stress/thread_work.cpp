#include "hw/stress/operands.h"
#include "hw/stress/works.h"
#include "isa/packet_rules.h"

namespace hexlane::stress {
namespace {

// Deals every card before it deals any again, so that a short program reaches many opcodes.
class Deck {
 public:
  void add(const OpInfo& op) { cards_.push_back(&op); }
  bool empty() const { return cards_.empty(); }

  // A few instructions meet each other, and themselves, far more often than all of them do.
  void thin_out(Dice& dice) {
    if (empty()) return;
    dice.shuffle(cards_);
    cards_.resize(dice.scaled(std::ssize(cards_)));
  }

  // The next that has room in the packet, if one is near the top.
  const OpInfo* deal(Dice& dice, const Packet& packet) {
    if (left_.empty()) dice.shuffle(left_ = cards_);
    std::vector<OpClass> classes(packet.instructions.size() + 1);
    std::ranges::transform(packet.instructions, classes.begin(),
                           [](const Instruction& one) { return info(one.op).op_class; });
    for (auto card = left_.begin(); card != left_.end() && card < left_.begin() + kDepth; ++card) {
      const OpInfo* op = *card;
      classes.back() = op->op_class;
      if (!can_issue_together(classes)) continue;
      left_.erase(card);
      return op;
    }
    return nullptr;
  }

 private:
  static constexpr int kDepth = 6;

  std::vector<const OpInfo*> cards_;
  std::vector<const OpInfo*> left_;
};

struct Decks {
  Deck vector_work, vector_memory, scalar_work, scalar_memory;

  bool has_vectors() const { return !vector_work.empty() || !vector_memory.empty(); }
};

Decks sort_into_decks(const Repertoire& repertoire, bool has_context) {
  Decks decks;
  for (const OpInfo& op : instruction_table()) {
    if (!repertoire.draws(op.op) || op.op_class == OpClass::kBranch || op.op_class == OpClass::kCommand)
      continue;
    if (!op.is_vector()) {
      (op.is_memory_access() ? decks.scalar_memory : decks.scalar_work).add(op);
    } else if (has_context) {
      (op.op_class >= OpClass::kVectorLoad ? decks.vector_memory : decks.vector_work).add(op);
      // These are the ones that can share a packet with another access.
      if (op.op_class == OpClass::kVectorLoad || op.op_class == OpClass::kVectorStore)
        decks.vector_memory.add(op);
    }
  }
  return decks;
}

class ThreadWork : public Work {
 public:
  ThreadWork(Workspace& space, int thread, Decks decks)
      : space_(space),
        dice_(space.dice),
        actor_{Actor::Kind::kThread, thread},
        decks_(std::move(decks)),
        operands_(space, decks_.has_vectors()),
        memory_share_(dice_.pick({0.1, 0.3, 0.3, 0.8})) {
    if (!space.repertoire.is_pressed(RtlBlock::kVector) || !decks_.has_vectors()) memory_share_ = 0.8;
    if (dice_.chance(0.25)) decks_.vector_work.thin_out(dice_);
    if (dice_.chance(0.4)) decks_.vector_memory.thin_out(dice_);
    operands_.initialise(actor_);
  }

  int64_t draw() override {
    Step step = space_.begin(actor_);
    step.joins = dice_.chance(0.8);
    const int64_t rounds = dice_.chance(0.03) ? draw_loop(step) : 1;
    if (step.packets.empty() && dice_.chance(0.03)) draw_branch(step);
    if (step.packets.empty()) draw_packet(step);
    const int64_t cycles = rounds * guess_cycles(step);
    space_.add(std::move(step));
    return cycles;
  }

 private:
  void add_from(Deck& deck, Packet& packet, Step& step) {
    const OpInfo* op = deck.deal(dice_, packet);
    for (int tries = 0; op != nullptr && tries < 8; ++tries) {
      Step prepared = step;
      packet.instructions.push_back(operands_.draw(*op, prepared));
      if (!find_violation(packet)) {
        step = std::move(prepared);
        return;
      }
      packet.instructions.pop_back();
    }
  }

  void draw_packet(Step& step) {
    Packet packet;
    const size_t wanted = dice_.pick({1, 2, 3, 4, 4, 4, 4, 4});
    while (packet.instructions.empty()) {
      for (int tries = 0; tries < 8 && packet.instructions.size() < wanted; ++tries) {
        const bool is_access = tries < 2 && dice_.chance(memory_share_);
        const bool is_vector = decks_.has_vectors() && dice_.chance(0.8);
        Deck& memory = is_vector ? decks_.vector_memory : decks_.scalar_memory;
        add_from(is_access ? memory : is_vector ? decks_.vector_work : decks_.scalar_work, packet, step);
      }
    }
    dice_.shuffle(packet.instructions);
    for (const Instruction& instruction : packet.instructions) operands_.note(instruction);
    step.packets.push_back(std::move(packet));
  }

  int64_t draw_loop(Step& step) {
    const int level = dice_.chance(0.5) ? 0 : 1;
    const Op loop = level == 0 ? Op::kLoop0 : Op::kLoop1;
    if (!space_.repertoire.draws(loop)) return 1;
    const auto rounds = static_cast<int32_t>(dice_.between(1, 6));
    step.is_rigid = true;
    step.add({loop, {}, rounds});
    for (int64_t left = dice_.between(1, 3); left > 0; --left) draw_packet(step);
    step.packets.back().ends_loop.at(level) = true;
    return rounds;
  }

  // Forwards, over a packet.
  void draw_branch(Step& step) {
    const Op op = dice_.pick({Op::kJump, Op::kBeq, Op::kBne, Op::kBlt, Op::kBge});
    if (!space_.repertoire.draws(op)) return;
    step.is_rigid = true;
    draw_packet(step);
    Instruction branch{op};
    if (op != Op::kJump) branch.fields = {operands_.any_scalar(), operands_.any_scalar()};
    step.packets.back().instructions.push_back(branch);
    if (find_violation(step.packets.back())) {
      step.packets.back().instructions.pop_back();
      step.add(branch);
    }
    const size_t at = step.packets.size() - 1;
    draw_packet(step);
    step.packets[at].instructions.back().immediate = static_cast<int32_t>(step.packets.size());
  }

  int64_t guess_cycles(const Step& step) const {
    const Machine::Vector& vector = space_.machine.vector;
    int64_t cycles = (std::ssize(step.packets) + 1) * vector.issue_interval;
    for (const Instruction& instruction : step.packets.back().instructions) {
      const OpClass op_class = info(instruction.op).op_class;
      if (op_class == OpClass::kVectorGather) cycles += vector.gather_cycles + vector.gather_latency / 2;
      if (op_class == OpClass::kVectorScatter) cycles += vector.gather_cycles;
    }
    return cycles;
  }

  Workspace& space_;
  Dice& dice_;
  Actor actor_;
  Decks decks_;
  Operands operands_;
  double memory_share_;
};

}  // namespace

std::unique_ptr<Work> make_thread_work(Workspace& space, int thread) {
  Decks decks = sort_into_decks(space.repertoire, thread < space.machine.vector.contexts);
  if (!decks.has_vectors() && decks.scalar_memory.empty()) return nullptr;
  return std::make_unique<ThreadWork>(space, thread, std::move(decks));
}

}  // namespace hexlane::stress

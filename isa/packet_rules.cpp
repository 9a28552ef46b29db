#include "isa/packet_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "isa/support/integers.h"
#include "isa/support/text.h"

namespace hexlane {
namespace {

enum : uint16_t {
  kSlot0 = 1 << 0,
  kSlot1 = 1 << 1,
  kSlot2 = 1 << 2,
  kSlot3 = 1 << 3,
  kMultiplier0 = 1 << 4,
  kMultiplier1 = 1 << 5,
  kShift = 1 << 6,
  kPermute = 1 << 7,
  kLoad = 1 << 8,
  kStore = 1 << 9,
  kBranchUnit = 1 << 10,
  kLowSlots = kSlot0 | kSlot1,
  kHighSlots = kSlot2 | kSlot3,
  kMultipliers = kMultiplier0 | kMultiplier1,
  kCompute = kMultipliers | kShift | kPermute,
};

struct NamedGroup {
  uint16_t resources;
  const char* name;
};

// Sets that some class cannot escape, narrowest first, so that a message names the most telling one.
constexpr NamedGroup kGroups[] = {{kShift, "the shift unit"},
                                  {kPermute, "the permute unit"},
                                  {kLoad, "the load port"},
                                  {kStore, "the store port"},
                                  {kBranchUnit, "the branch unit"},
                                  {kMultipliers, "the two multipliers"},
                                  {kSlot0, "slot 0"},
                                  {kLowSlots, "slots 0 and 1"},
                                  {kHighSlots, "slots 2 and 3"},
                                  {kCompute, "the four vector units"},
                                  {kLowSlots | kHighSlots, "the four slots"}};

using Choices = std::vector<uint16_t> ClassRules::*;

bool can_assign(std::span<const OpClass> classes, Choices choices, uint16_t taken) {
  if (classes.empty()) return true;
  return std::ranges::any_of(rules(classes[0]).*choices, [&](uint16_t choice) {
    return (choice & taken) == 0 && can_assign(classes.subspan(1), choices, taken | choice);
  });
}

// How much of `group` an instruction takes even at its most obliging.
int demand(OpClass op_class, uint16_t group) {
  const auto share = [&](uint16_t choice) { return std::popcount<uint16_t>(choice & group); };
  const auto least = [&](const std::vector<uint16_t>& choices) {
    return share(std::ranges::min(choices, {}, share));
  };
  return least(rules(op_class).slots) + least(rules(op_class).units);
}

std::string describe_conflict(std::span<const Instruction> instructions) {
  for (const NamedGroup& group : kGroups) {
    int total = 0;
    std::vector<std::string> rivals;
    for (const Instruction& instruction : instructions) {
      const int wanted = demand(info(instruction.op).op_class, group.resources);
      total += wanted;
      if (wanted > 0) rivals.push_back(fmt::format("'{}'", info(instruction.op).mnemonic));
    }
    if (total > std::popcount(group.resources)) {
      return fmt::format("{} compete for {}", join(rivals, " and "), group.name);
    }
  }
  return fmt::format("no slot and unit is left for '{}'", info(instructions.back().op).mnemonic);
}

int field_limit(OperandKind kind) {
  switch (kind) {
    case OperandKind::kVector:
    case OperandKind::kPair: return kVectorRegisters;
    case OperandKind::kPredicate: return kPredicateRegisters;
    case OperandKind::kToken: return kTokens;
    case OperandKind::kEngine: return kMaxDmaEngines;
    case OperandKind::kMatrixRegister: return kMatrixRegisters;
    default: return kScalarRegisters;
  }
}

std::optional<std::string> operand_problem(const Instruction& instruction) {
  const OpInfo& op = info(instruction.op);
  for (const OperandSpec& operand : op.operands) {
    if (operand.field < 0) continue;
    const int number = instruction.fields[operand.field];
    if (number >= field_limit(operand.kind)) {
      return fmt::format("'{}' names number {}, but they end at {}", op.mnemonic, number,
                         field_limit(operand.kind) - 1);
    }
    if (operand.kind == OperandKind::kPair && number % 2 != 0) return "a pair starts at an even register";
  }
  const bool looks_up = op.op == Op::kVlut32 || op.op == Op::kVlut32Or;
  if (looks_up && (instruction.immediate & ~7) != 0) return "a table segment is a number from 0 to 7";
  return std::nullopt;
}

}  // namespace

std::span<const ClassRules> class_rules() {
  static const std::vector<ClassRules> table = [] {
    using Sets = std::vector<uint16_t>;
    const Sets any_slot{kSlot0, kSlot1, kSlot2, kSlot3};
    const Sets low_slot{kSlot0, kSlot1};
    const Sets high_slot{kSlot2, kSlot3};
    const auto any_unit_and = [](uint16_t port) {
      Sets sets{kMultiplier0, kMultiplier1, kShift, kPermute};
      for (uint16_t& set : sets) set |= port;
      return sets;
    };
    return std::vector<ClassRules>{
        {"scalar ALU", any_slot, {0}, false},
        {"scalar multiply", high_slot, {0}, false},
        {"scalar load", low_slot, {0}, false},
        {"scalar store", {kSlot0}, {0}, false},
        {"branch", high_slot, {kBranchUnit}, false},
        {"command", {kLowSlots}, {0}, false},
        {"ALU", any_slot, any_unit_and(0), false},
        {"pair ALU", any_slot, {kMultipliers, kShift | kPermute}, false},
        {"multiply", high_slot, {kMultiplier0, kMultiplier1}, true},
        {"wide multiply", high_slot, {kMultipliers}, true},
        {"splat", high_slot, {kMultiplier0, kMultiplier1}, false},
        {"shift", any_slot, {kShift}, true},
        {"permute", any_slot, {kPermute}, true},
        {"wide permute", any_slot, {kShift | kPermute}, true},
        {"load", low_slot, any_unit_and(kLoad), false},
        {"store", {kSlot0}, any_unit_and(kStore), false},
        {"unaligned", {kLowSlots}, {kLoad | kStore | kPermute}, true},
        {"gather", {kLowSlots}, any_unit_and(kLoad), false},
        {"scatter", {kLowSlots}, any_unit_and(kStore), false},
        {"extract", {kLowSlots}, any_unit_and(kLoad), true},
    };
  }();
  return table;
}

std::vector<std::string> resource_names(uint16_t set) {
  std::vector<std::string> names;
  for_each_bit(set, [&](int bit) { names.emplace_back(kResourceNames.at(bit)); });
  return names;
}

bool can_issue_together(std::span<const OpClass> classes) {
  return can_assign(classes, &ClassRules::slots, 0) && can_assign(classes, &ClassRules::units, 0);
}

bool reads_early(const OpInfo& op, const OperandSpec& operand) {
  return operand.is_vector_state() && !operand.written && rules(op.op_class).reads_early;
}

ResourceBound resource_bound(const std::map<OpClass, double>& counts) {
  ResourceBound bound;
  for (const NamedGroup& group : kGroups) {
    double total = 0;
    for (const auto& [op_class, count] : counts) total += count * demand(op_class, group.resources);
    const double packets = total / std::popcount(group.resources);
    if (packets > bound.packets) bound = {packets, group.name};
  }
  return bound;
}

std::optional<PacketViolation> find_violation(const Packet& packet) {
  const std::span instructions(packet.instructions);
  if (instructions.empty()) return PacketViolation{0, "a packet holds at least one instruction"};
  std::vector<OpClass> classes;
  for (size_t at = 0; at < instructions.size(); ++at) {
    const OpInfo& op = info(instructions[at].op);
    if (at == kMaxPacketSize) return PacketViolation{at, "a packet holds at most four instructions"};
    if (auto problem = operand_problem(instructions[at])) return PacketViolation{at, std::move(*problem)};
    classes.push_back(op.op_class);
    if (!can_issue_together(classes))
      return PacketViolation{at, describe_conflict(instructions.first(at + 1))};
    if (op.op_class == OpClass::kBranch && (packet.ends_loop[0] || packet.ends_loop[1])) {
      return PacketViolation{at,
                             fmt::format("'{}' and the loop end compete for the branch unit", op.mnemonic)};
    }
    const RegisterSet written = registers_written(instructions[at]);
    for (const Instruction& earlier : instructions.first(at)) {
      const RegisterSet other = registers_written(earlier);
      if ((written.scalar & other.scalar) != 0 || (written.vector & other.vector) != 0) {
        return PacketViolation{
            at, fmt::format("'{}' and '{}' write the same register", info(earlier.op).mnemonic, op.mnemonic)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace hexlane

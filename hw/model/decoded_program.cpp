#include "hw/model/decoded_program.h"

#include <algorithm>

#include "isa/packet_rules.h"
#include "isa/semantics/scalar.h"
#include "isa/support/integers.h"

namespace hexlane::model {
namespace {

bool is_indexed(const OpInfo& op) {
  return op.op_class == OpClass::kVectorGather || op.op_class == OpClass::kVectorScatter;
}

VectorStep::Kind kind_of(const OpInfo& op) {
  if (!op.is_memory_access()) return VectorStep::Kind::kCompute;
  if (is_indexed(op)) return op.is_store() ? VectorStep::Kind::kScatter : VectorStep::Kind::kGather;
  if (op.op == Op::kVstq) return VectorStep::Kind::kStoreWhere;
  return op.is_store() ? VectorStep::Kind::kStore : VectorStep::Kind::kLoad;
}

Counts counts_of(const Instruction& instruction) {
  const OpInfo& op = info(instruction.op);
  Counts counts{};
  counts.of(Counter::kInstructions) = 1;
  if (!op.is_vector()) return counts;
  // A predicate is an eighth of a vector, and is not counted.
  const auto vectors_in = [](RegisterSet set) { return std::popcount(static_cast<uint32_t>(set.vector)); };
  const int multipliers = (op.op_class == OpClass::kVectorMultiply ? 1 : 0) +
                          (op.op_class == OpClass::kVectorWideMultiply ? 2 : 0);
  counts.of(Counter::kVectorsAccessed) =
      vectors_in(registers_read(instruction)) + vectors_in(registers_written(instruction));
  counts.of(Counter::kVectorAdds) = multipliers == 0 && !op.is_memory_access() ? 1 : 0;
  counts.of(Counter::kVectorMultiplies) = multipliers;
  return counts;
}

class PacketDecoder {
 public:
  explicit PacketDecoder(const Machine& machine) : machine_(machine) {}

  DecodedPacket decode(Packet packet) {
    // A load sees memory as it was before the packet's store.
    if (std::ranges::any_of(packet.instructions,
                            [](const Instruction& one) { return info(one.op).is_store(); })) {
      std::ranges::stable_partition(packet.instructions, [](const Instruction& one) {
        return info(one.op).is_memory_access() && !info(one.op).is_store();
      });
    }
    for (const Instruction& instruction : packet.instructions) add(instruction);
    decoded_.vector_steps.insert(decoded_.vector_steps.begin(), saves_.begin(), saves_.end());
    decoded_.ends_loop = packet.ends_loop;
    decoded_.interval = static_cast<int32_t>(decoded_.has_vector ? machine_.vector.issue_interval
                                                                 : machine_.scalar.issue_interval);
    return std::move(decoded_);
  }

 private:
  void add(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const RegisterSet reads = registers_read(instruction);
    const Counts counts = counts_of(instruction);
    for (size_t at = 0; at < kPacketCounters.size(); ++at)
      decoded_.events[at] += counts.of(kPacketCounters[at]);
    decoded_.scalar_reads |= reads.scalar;
    decoded_.vector_reads |= reads.vector;
    (op.is_vector() ? decoded_.has_vector : decoded_.has_scalar) = true;
    if (op.is_memory_access()) add_access(op, instruction);
    if (op.is_vector()) {
      add_vector(op, instruction);
    } else if (op.op_class == OpClass::kBranch || op.op_class == OpClass::kCommand) {
      (op.op_class == OpClass::kBranch ? decoded_.branch : decoded_.command) = instruction;
      decoded_.steering_reads |= reads.scalar;
    } else if (!op.is_memory_access() && op.op != Op::kNop) {
      const auto inputs = scalar_inputs(instruction);
      const int64_t latency = op.op_class == OpClass::kScalarMultiply ? machine_.scalar.multiply_latency : 1;
      decoded_.scalar_steps.push_back({op.op, instruction.fields[0], inputs[0], inputs[1],
                                       instruction.immediate, static_cast<int32_t>(latency), reads.scalar});
    }
  }

  void add_access(const OpInfo& op, const Instruction& instruction) {
    const auto inputs = scalar_inputs(instruction);
    AccessStep access{.op = op.op,
                      .is_vector = op.is_vector(),
                      .writes = op.is_store(),
                      .base = inputs[0],
                      .offset = instruction.immediate,
                      .alignment = 1};
    if (!op.is_vector()) {
      access.data = op.is_store() ? inputs[1] : instruction.fields[0];
      access.bytes = access.alignment = static_cast<int32_t>(byte_size(scalar_access_type(op.op)));
    } else if (op.signature.find("Rn") != std::string_view::npos) {
      access.length = inputs[1];
      access.bytes = -1;
    } else {
      access.bytes = static_cast<int32_t>(machine_.vector.bytes);
      if (op.op_class != OpClass::kVectorUnaligned) access.alignment = access.bytes;
    }
    decoded_.steering_reads |= (1U << access.base) | (1U << access.length);
    decoded_.accesses.push_back(access);
    decoded_.is_indexed |= is_indexed(op);
    if (op.is_vector() && !op.is_store()) {
      decoded_.loaded = registers_written(instruction).vector;
      const int64_t delay =
          is_indexed(op) ? machine_.vector.gather_latency : machine_.vector.load_extra_cycles;
      // No vector can be used before TCM has answered.
      decoded_.load_delay =
          static_cast<int32_t>(std::max(delay, machine_.tcm.latency - machine_.vector.issue_interval));
    }
  }

  void add_vector(const OpInfo& op, const Instruction& instruction) {
    const uint64_t writes = registers_written(instruction).vector;
    const uint64_t clobbered = decoded_.vector_writes | (needs_separate_destination(op) ? writes : 0);
    VectorStep step{.kind = kind_of(op), .scalar = scalar_inputs(instruction)[0]};
    size_t inputs = 0;
    for (const OperandSpec& operand : op.operands) {
      if (!operand.is_vector_state()) continue;
      const int slot = vector_slot(operand.kind, instruction.fields[operand.field]);
      if (reads_early(op, operand)) decoded_.early_reads |= uint64_t{1} << slot;
      if (operand.written) {
        step.d = offset_of(slot);
      } else {
        step.inputs.at(inputs++) = ((clobbered >> slot) & 1) != 0 ? save(slot) : offset_of(slot);
      }
    }
    decoded_.vector_writes |= writes;
    if (op.op == Op::kVextract) {
      decoded_.extract = instruction;
      return;
    }
    if (step.kind == VectorStep::Kind::kCompute) {
      step.function = vector_function(op.op);
      step.immediate = static_cast<uint8_t>(instruction.immediate);
    } else {
      step.access = decoded_.accesses.size() - 1;
      step.immediate = op.mnemonic.ends_with(".h") ? 2 : 4;
    }
    decoded_.vector_steps.push_back(step);
  }

  uint16_t offset_of(int64_t slot) const { return slot * machine_.vector.bytes; }

  uint16_t save(int slot) {
    saves_.push_back({.kind = VectorStep::Kind::kCopy,
                      .d = offset_of(kVectorSlots + std::ssize(saves_)),
                      .inputs = {offset_of(slot)}});
    return saves_.back().d;
  }

  const Machine& machine_;
  DecodedPacket decoded_;
  std::vector<VectorStep> saves_;
};

}  // namespace

std::array<uint8_t, kMaxFields> scalar_inputs(const Instruction& instruction) {
  std::array<uint8_t, kMaxFields> inputs{};
  size_t count = 0;
  for (const OperandSpec& operand : info(instruction.op).operands) {
    if (operand.is_scalar() && operand.read) inputs[count++] = instruction.fields[operand.field];
  }
  return inputs;
}

std::vector<DecodedPacket> decode_program(const Program& program, const Machine& machine) {
  std::vector<DecodedPacket> packets;
  packets.reserve(program.packets.size() + 1);
  for (const Packet& packet : program.packets) {
    DecodedPacket decoded =
        find_violation(packet) ? DecodedPacket{.is_illegal = true} : PacketDecoder(machine).decode(packet);
    decoded.layer = program.origins[packets.size()].layer;
    packets.push_back(std::move(decoded));
  }
  packets.push_back({.is_illegal = true});
  return packets;
}

}  // namespace hexlane::model

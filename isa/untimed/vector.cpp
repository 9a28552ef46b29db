#include "isa/untimed/vector.h"

#include "isa/address_spaces.h"
#include "isa/packet_rules.h"
#include "isa/semantics/scalar.h"
#include "isa/semantics/vector.h"
#include "isa/support/error.h"

namespace hexlane::untimed {
namespace {

DataType offset_type(const OpInfo& op) {
  return op.mnemonic.ends_with(".h") ? DataType::kU16 : DataType::kU32;
}

void check_packet(std::span<const VectorOperation> operations) {
  Packet packet;
  packet.instructions.reserve(operations.size());
  for (const VectorOperation& operation : operations) {
    const OpInfo& op = info(operation.instruction.op);
    if (!op.is_vector()) refuse("'{}' is not a vector instruction", op.mnemonic);
    packet.instructions.push_back(operation.instruction);
  }
  if (const auto violation = find_violation(packet)) fault("illegal packet: {}", violation->rule);
}

}  // namespace

int64_t VectorUnit::register_bytes(int number) const {
  if (number < 0 || number > kExtracted) refuse("there is no register {}", number);
  if (number == kExtracted) return sizeof extracted_;
  return number < kVectorRegisters ? bytes_ : bytes_ / 8;
}

Bytes VectorUnit::get(int number) const {
  Bytes value(register_bytes(number));
  if (number == kExtracted) {
    store_as(value.data(), extracted_);
  } else if (number < kVectorRegisters) {
    std::memcpy(value.data(), &file_[number * bytes_], bytes_);
  } else {
    for (int64_t at = 0; at < bytes_; ++at) value[at / 8] |= (file_[number * bytes_ + at] & 1) << at % 8;
  }
  return value;
}

void VectorUnit::set(int number, const uint8_t* value) {
  const int64_t bytes = register_bytes(number);
  if (number == kExtracted) {
    extracted_ = load_as<int64_t>(value);
  } else if (number < kVectorRegisters) {
    std::memcpy(slot(number).data(), value, bytes);
  } else {
    for (int64_t at = 0; at < bytes_; ++at) slot(number)[at] = (value[at / 8] >> at % 8 & 1) != 0 ? 0xff : 0;
  }
}

Interval VectorUnit::locate(const VectorOperation& operation) const {
  const OpInfo& op = info(operation.instruction.op);
  const int64_t address = scalar_result(Op::kMov, operation.scalars[0], 0, operation.instruction.immediate);
  check_address(address);
  const bool is_unaligned = op.op_class == OpClass::kVectorUnaligned;
  int64_t bytes = bytes_;
  if (op.signature.find("Rn") != std::string_view::npos) {
    bytes = operation.scalars[1];
    const int64_t most = is_unaligned ? bytes_ : info(Space::kTcm).range.size();
    if (bytes < 1 || bytes > most) fault("the length must be from 1 to {} bytes, not {}", most, bytes);
  } else if (!is_unaligned && address % bytes_ != 0) {
    fault("address {:#x} is not aligned to {}", address, bytes_);
  }
  memory_.check_tcm({address, address + bytes});
  return {address, address + bytes};
}

VectorUnit::Operands VectorUnit::operands_of(const Instruction& instruction, const Bytes& before) {
  Operands operands{file_.data(), {before.data(), before.data(), before.data()}};
  size_t inputs = 0;
  for (const OperandSpec& operand : info(instruction.op).operands) {
    if (!operand.is_vector_state()) continue;
    const int number = vector_slot(operand.kind, instruction.fields[operand.field]);
    if (operand.written) {
      operands.d = slot(number).data();
    } else {
      operands.inputs.at(inputs++) = &before[number * bytes_];
    }
  }
  return operands;
}

void VectorUnit::execute(std::span<const VectorOperation> packet) {
  check_packet(packet);
  for (const VectorOperation& operation : packet) {
    if (info(operation.instruction.op).is_memory_access()) locate(operation);
  }
  const Bytes before = file_;
  for (const VectorOperation& operation : packet) {
    const auto& [instruction, scalars] = operation;
    const OpInfo& op = info(instruction.op);
    const Operands operands = operands_of(instruction, before);
    const auto [u, v, w] = operands.inputs;
    if (op.op == Op::kVextract) {
      extracted_ = extract_word(u, scalars[0], bytes_);
    } else if (!op.is_memory_access()) {
      const int64_t scalar = op.operands.back().field < 0 ? instruction.immediate : scalars[0];
      vector_function(op.op)(operands.d, u, v, w, static_cast<uint32_t>(scalar), bytes_);
    } else if (!op.is_store()) {
      load(op, operands, locate(operation));
    }
  }
  for (const VectorOperation& operation : packet) {
    const OpInfo& op = info(operation.instruction.op);
    if (op.is_store()) store(op, operands_of(operation.instruction, before), locate(operation));
  }
}

void VectorUnit::load(const OpInfo& op, const Operands& operands, Interval range) {
  const std::span<const uint8_t> source = memory_.read_tcm(range);
  if (op.op_class == OpClass::kVectorGather) {
    gather(operands.d, source, operands.inputs[0], byte_size(offset_type(op)), bytes_);
  } else {
    std::fill(std::ranges::copy(source, operands.d).out, operands.d + bytes_, 0);
  }
}

void VectorUnit::store(const OpInfo& op, const Operands& operands, Interval range) {
  const uint8_t* u = operands.inputs[0];
  const uint8_t* v = operands.inputs[1];
  const std::span target(memory_.tcm() + range.begin, range.size());
  if (op.op == Op::kVstq) {
    store_where(target.data(), u, v, bytes_);
    for (int64_t at = 0; at < bytes_; ++at) {
      if (v[at] != 0) memory_.writes.add(range.begin + at, {u + at, 1});
    }
  } else if (op.op_class == OpClass::kVectorScatter) {
    const int64_t lane_bytes = byte_size(offset_type(op));
    scatter(target, u, v, lane_bytes, bytes_);
    for (int64_t at = 0; at < bytes_; at += lane_bytes) {
      const int64_t offset = load_integer(offset_type(op), u + at, 0);
      if (offset + lane_bytes <= range.size())
        memory_.writes.add(range.begin + offset, {v + at, v + at + lane_bytes});
    }
  } else {
    memory_.write(range.begin, {u, target.size()});
  }
}

}  // namespace hexlane::untimed

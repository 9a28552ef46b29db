#include "hw/cosim/verilator/packages.h"

#include <fmt/core.h>

#include <cctype>
#include <functional>

#include "hw/cosim/geometry.h"
#include "isa/packet_rules.h"
#include "isa/program/program.h"
#include "isa/semantics/matrix_registers.h"
#include "isa/support/text.h"

namespace hexlane::cosim {
namespace {

constexpr int kPackageOpcodeBits = 12;
constexpr int kPackageClassBits = 5;

// The table's own spelling, as in "kVaddW" and "kVectorAlu".
struct RowNames {
  Op op;
  std::string_view name;
  std::string_view class_name;
};
constexpr RowNames kRowNames[] = {
#define HEXLANE_OP(name, opcode, mnemonic, op_class, ...) {Op::name, #name, #op_class},
#include "isa/instructions.def"
#undef HEXLANE_OP
};

std::string camel_case(std::string_view name) {
  std::string result;
  bool starts_word = true;
  for (const char letter : name) {
    const bool separates = letter == '_' || letter == '.';
    if (!separates) result += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = separates;
  }
  return result;
}

std::string bits_parameter(std::string_view prefix, std::string_view name, int bits, int64_t value) {
  return fmt::format("  parameter logic [{}:0] {}{} = {}'h{:x};\n", bits - 1, prefix, name, bits,
                     static_cast<uint64_t>(value) & (UINT64_MAX >> (64 - bits)));
}

std::string int_parameter(std::string_view name, int64_t value) {
  return fmt::format("  parameter int {} = {};\n", name, value);
}

// A function of an opcode. It gives zero for an opcode that is not in the table.
std::string opcode_function(std::string_view name, int bits,
                            const std::function<int64_t(const OpInfo&)>& of) {
  std::map<int64_t, std::vector<std::string>> opcodes;
  for (const RowNames& row : kRowNames) {
    if (const int64_t value = of(info(row.op)); value != 0)
      opcodes[value].push_back(fmt::format("Op{}", row.name.substr(1)));
  }
  std::string text =
      fmt::format("\n  function automatic logic [{}:0] {}(input logic [{}:0] opcode);\n    case (opcode)\n",
                  bits - 1, name, kPackageOpcodeBits - 1);
  for (const auto& [value, names] : opcodes)
    text += fmt::format("      {}: {} = {}'h{:x};\n", join(names, ",\n      "), name, bits, value);
  return text + fmt::format("      default: {} = {}'h0;\n    endcase\n  endfunction\n", name, bits);
}

std::string opcode_parameters() {
  std::string text = int_parameter("OpcodeBits", kPackageOpcodeBits);
  std::map<OpClass, std::string_view> classes;
  for (const RowNames& row : kRowNames) {
    text += bits_parameter("Op", row.name.substr(1), kPackageOpcodeBits, static_cast<int64_t>(row.op));
    classes[info(row.op).op_class] = row.class_name.substr(1);
  }
  text += "\n";
  for (const auto& [op_class, name] : classes)
    text += bits_parameter("Class", name, kPackageClassBits, static_cast<int64_t>(op_class));
  return text;
}

std::string matrix_parameters() {
  const MatrixRegisters reset;
  std::string text = "\n";
  int64_t number = 0;
  for (const MatrixRegisterInfo& entry : matrix_register_table()) {
    text += bits_parameter("Mx", camel_case(entry.name), 6, number++);
    text += bits_parameter("MxReset", camel_case(entry.name), 32, reset.*entry.member);
  }
  text += "\n";
  for (int type = 0; type < kDataTypeCount; ++type)
    text += bits_parameter("Type", camel_case(info(static_cast<DataType>(type)).name), 4, type);
  return text;
}

int64_t operand_code(OperandKind kind) {
  return 1 + static_cast<int64_t>(kind) - static_cast<int64_t>(OperandKind::kVector);
}

// Four bits for each field that names vector state: whether it is written, whether it is read, and its kind.
int64_t vector_operands_of(const OpInfo& op) {
  int64_t bits = 0;
  for (const OperandSpec& operand : op.operands) {
    if (!operand.is_vector_state()) continue;
    const int64_t role = (operand.written ? 8 : 0) | (operand.read ? 4 : 0) | operand_code(operand.kind);
    bits |= role << (4 * operand.field);
  }
  return bits;
}

std::string opcode_functions() {
  return bits_parameter("Operand", "Vector", 2, operand_code(OperandKind::kVector)) +
         bits_parameter("Operand", "Pair", 2, operand_code(OperandKind::kPair)) +
         bits_parameter("Operand", "Predicate", 2, operand_code(OperandKind::kPredicate)) +
         opcode_function("class_of", kPackageClassBits,
                         [](const OpInfo& op) { return static_cast<int64_t>(op.op_class); }) +
         opcode_function("is_store", 1, &OpInfo::is_store) +
         opcode_function("reads_early", 1, [](const OpInfo& op) { return rules(op.op_class).reads_early; }) +
         opcode_function("vector_operands_of", 4 * kMaxFields, vector_operands_of);
}

std::string port_parameters(const Machine& machine, RtlBlock block) {
  switch (block) {
    case RtlBlock::kVector: return int_parameter("VectorPorts", vector_ports(machine));
    case RtlBlock::kMatrix:
      return int_parameter("MatrixOutputPorts", matrix_output_ports(machine)) +
             int_parameter("MatrixFeedPorts", matrix_ports(machine) - matrix_output_ports(machine));
    case RtlBlock::kDma:
      return int_parameter("DmaWritePorts", dma_write_ports(machine)) +
             int_parameter("DmaReadPorts", dma_read_ports(machine));
    case RtlBlock::kTcm: break;
  }
  return int_parameter("TcmPorts", PortMap(machine).total());
}

bool concerns(std::string_view key, RtlBlock block) {
  return key.starts_with(fmt::format("{}.", name_of(block))) || key == "tcm.banks" ||
         key == "tcm.bank_bytes" || key == "tcm.latency" || key == "sync.command_latency";
}

std::string as_package(std::string_view name, std::string_view origin, const std::string& body) {
  return fmt::format(
      "// Generated by hexlane from {}.\n"
      "package {};\n"
      "  /* verilator lint_off UNUSEDPARAM */  // A block uses only some of them.\n"
      "{}"
      "  /* verilator lint_on UNUSEDPARAM */\n"
      "endpackage\n",
      origin, name, body);
}

}  // namespace

std::string isa_package() {
  return as_package("hexlane_isa_pkg", "its instruction table",
                    opcode_parameters() + matrix_parameters() + "\n" +
                        bits_parameter("", "DramBase", 64, kDramBase) + opcode_functions());
}

std::string machine_package(const Machine& machine, RtlBlock block) {
  std::string body;
  for (const MachineKey& key : machine_keys()) {
    if (key.integer != nullptr && concerns(key.name, block))
      body += int_parameter(camel_case(key.name), static_cast<int64_t>(key.get(machine)));
  }
  return as_package("hexlane_machine_pkg", "a machine description", body + port_parameters(machine, block));
}

}  // namespace hexlane::cosim

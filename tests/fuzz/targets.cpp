// libFuzzer's entry. HEXLANE_FUZZ_TARGET names the target; tests/fuzz/fuzz.py runs each in a folder of its
// own.

#include <zlib.h>

#include <algorithm>

#include "hw/simulator/simulate.h"
#include "isa/semantics/matrix_registers.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/host.h"
#include "sim/run/run.h"

namespace hexlane {
namespace {

using Input = std::span<const uint8_t>;

constexpr int64_t kMostElementsToCompile = 1 << 16;
constexpr Cycle kMostCycles = 5000;

const Machine& tiny() {
  static const Machine kMachine = load_machine("tiny");
  return kMachine;
}

// A small graph is also compiled, since an importer may let through what only a kernel trips over.
void read(const std::string& name, Input input) {
  const sim::Request options{.model = name,
                             .contents = std::make_shared<const Bytes>(input.begin(), input.end())};
  Source source = sim::read_model(options, tiny());
  auto* imported = std::get_if<ImportedGraph>(&source);
  if (imported == nullptr) return;
  const auto is_small = [](const graph::Tensor& tensor) {
    return tensor.elements() <= kMostElementsToCompile;
  };
  if (imported->graph.nodes.size() <= 64 && std::ranges::all_of(imported->graph.tensors, is_small))
    sim::compile_graph(std::move(*imported), options, tiny());
}

// With a checksum that is right, or no mutation would get past it.
void read_program(Input input) {
  constexpr size_t kChecksumAt = 12;
  constexpr size_t kSummedFrom = 16;
  Bytes file(input.begin(), input.end());
  if (file.size() > kSummedFrom)
    store_as(&file[kChecksumAt],
             static_cast<uint32_t>(crc32_z(0, &file[kSummedFrom], file.size() - kSummedFrom)));
  read("model.hlx", file);
}

void read_config(Input input) {
  write_file("machine.yaml", as_text(input));
  load_machine("machine.yaml");
}

// Of its eight bytes, one picks the operation, four its operands, and two its immediate.
Instruction instruction_from(Input bytes) {
  const OpInfo& op = instruction_table()[bytes[0] % instruction_table().size()];
  Instruction instruction{op.op};
  for (const OperandSpec& operand : op.operands) {
    if (operand.uses_immediate())
      instruction.immediate =
          static_cast<int32_t>(static_cast<int8_t>(bytes[5]) * (int64_t{1} << bytes[6] % 32));
    if (operand.field < 0) continue;
    const uint8_t number = bytes[1 + operand.field];
    instruction.fields[operand.field] = operand.kind == OperandKind::kMatrixRegister
                                            ? number % matrix_register_table().size()
                                            : number & (operand.kind == OperandKind::kPair ? 2 : 3);
  }
  return instruction;
}

// The input is also a constant in DRAM, where it can serve as descriptors and data.
void run_program(Input input) {
  constexpr size_t kBytesEach = 8;
  if (input.size() < kBytesEach) return;
  Program program;
  bool is_open = false;
  for (Input rest = input.subspan(1); rest.size() >= kBytesEach; rest = rest.subspan(kBytesEach)) {
    Packet& packet = is_open ? program.packets.back() : program.packets.emplace_back();
    packet.instructions.push_back(instruction_from(rest));
    packet.ends_loop = {rest[7] == 2, rest[7] == 3};
    is_open = rest[7] % 4 == 1 && std::ssize(packet.instructions) < kMaxPacketSize;
  }
  program.packets.push_back({{{Op::kHalt}}});
  program.origins.resize(program.packets.size());
  program.entries.push_back({});
  if ((input[0] & 1) != 0)
    program.entries.push_back({.thread = 1, .packet = std::ssize(program.packets) / 2});
  program.regions.push_back({.kind = DramRegion::Kind::kConstant,
                             .name = "input",
                             .address = kDramBase,
                             .bytes = std::ssize(input),
                             .contents = Blob(Bytes(input.begin(), input.end()))});
  program.regions.push_back(
      {.name = "scratch", .address = next_region_address(program.regions), .bytes = 4096});
  validate(program);
  simulate(program, tiny(), {},
           {.values = (input[0] & 2) == 0, .strict = (input[0] & 4) != 0, .max_cycles = kMostCycles});
}

void run_target(std::string_view target, Input input) {
  if (target == "qnn") return read(as_text(input).starts_with('{') ? "model_net.json" : "model.cpp", input);
  if (target == "tosa" || target == "tflite" || target == "onnx")
    return read(fmt::format("model.{}", target), input);
  if (target == "layer_list") return read("layers.csv", input);
  if (target == "assembly") return read("program.s", input);
  if (target == "program") return read_program(input);
  if (target == "config") return read_config(input);
  if (target == "execution") return run_program(input);
  if (target != "npy") throw std::invalid_argument("HEXLANE_FUZZ_TARGET names no target");
  const sim::NpyArray array = sim::parse_npy(input);
  if (!array.data.empty()) array.at(element_count(array.shape) - 1);
}

}  // namespace
}  // namespace hexlane

// A refusal and a fault are right answers. Any other exception is a finding.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    hexlane::run_target(hexlane::environment("HEXLANE_FUZZ_TARGET"), {data, size});
  } catch (const hexlane::InputError&) {
    return 0;
  } catch (const hexlane::Fault&) {
    return 0;
  }
  return 0;
}

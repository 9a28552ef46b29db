#include "hw/export/recorder.h"

#include <utility>

#include "isa/support/error.h"

namespace hexlane {
namespace {

constexpr int64_t kMostRecordedBytes = int64_t{1} << 29;

int64_t instances_in_core(RtlBlock block, const Machine& machine) {
  if (block == RtlBlock::kVector) return machine.vector.contexts;
  return block == RtlBlock::kDma ? machine.dma.engines : 1;
}

// For the matrix unit and DMA, this is how the name of the model's agent ends.
std::string name_in_core(RtlBlock block, int64_t index) {
  if (block == RtlBlock::kMatrix) return "matrix unit";
  return fmt::format("{} {}", block == RtlBlock::kDma ? "DMA engine" : "vector context", index);
}

untimed::VectorOperation with_scalars(const Instruction& instruction, std::span<const int64_t> scalars) {
  untimed::VectorOperation operation{instruction};
  size_t count = 0;
  for (const OperandSpec& operand : info(instruction.op).operands) {
    if (operand.is_scalar() && operand.read)
      operation.scalars.at(count++) = scalars[instruction.fields[operand.field]];
  }
  return operation;
}

}  // namespace

Recorder::Recorder(const Program& program, const Machine& machine, RtlBlock block, int64_t instance)
    : program_(program), recording_{block, instance}, twin_(machine) {
  ensure(block != RtlBlock::kTcm, "TCM has no commands to record");
  const int64_t in_core = instances_in_core(block, machine);
  if (instance < 0 || instance >= machine.cores * in_core) {
    refuse("--instance {}: this machine has {} of block '{}', numbered from 0", instance,
           machine.cores * in_core, name_of(block));
  }
  core_ = instance / in_core;
  index_ = instance % in_core;
  name_ = name_in_core(block, index_);
}

const Recording& Recorder::recording() const {
  ensure(agrees_, "the untimed core and the model differ");
  if (recording_.steps.empty())
    refuse("{} of core {} is given no work, so there is nothing to export", name_, core_);
  return recording_;
}

bool Recorder::is_block(const Event& event) const {
  if (event.core != core_) return false;
  return recording_.block == RtlBlock::kVector ? event.thread == index_ : event.agent.ends_with(name_);
}

void Recorder::wrote(const Event& event, Interval range, std::optional<int64_t>, const MachineState&) {
  const bool is_in_reach = owner_of(event.core, range.begin) == owner_of(core_, range.begin);
  const bool is_recorded = records_stores_ && is_block(event);
  if (is_in_reach && !is_recorded) stand_in_.others_wrote(range);
}

void Recorder::record(Recording::Step step, const MachineState& state) {
  const Recording::Step& added = recording_.steps.emplace_back(std::move(step));
  stand_in_.began_step();
  twin_.memory.before_read = [&](Interval range) {
    stand_in_.reads(range, [&](Interval part) {
      const std::span<const uint8_t> bytes = state.memory(core_, part);
      twin_.memory.poke(part.begin, bytes);
      return bytes;
    });
  };
  if (added.operations.empty()) {
    twin_.execute(added.command);
  } else {
    twin_.execute(added.operations);
  }
  const untimed::WriteList& writes = twin_.memory.writes;
  for (int64_t at = 0; at < writes.size(); ++at) stand_in_.writes(writes[at].address, writes[at].bytes);
  bytes_recorded_ += sizeof added + added.operations.size() * sizeof(untimed::VectorOperation);
  if (bytes_recorded_ + stand_in_.bytes_recorded() > kMostRecordedBytes)
    refuse("the export has passed {} MiB; narrow it with --layer", kMostRecordedBytes >> 20);
}

// Only a race can make them differ, and the run stops on that with a better message.
void Recorder::compare_writes(const MachineState& state) {
  untimed::WriteList& writes = twin_.memory.writes;
  for (int64_t at = 0; at < writes.size(); ++at) {
    const int64_t first = writes[at].address;
    const Bytes bytes = twin_.memory.peek({first, first + std::ssize(writes[at].bytes)});
    // By the byte, since a piece may run on from one DRAM region into the next.
    for (int64_t byte = 0; byte < std::ssize(bytes); ++byte)
      agrees_ &= state.memory(core_, {first + byte, first + byte + 1})[0] == bytes[byte];
  }
  writes.clear();
}

void Recorder::took_command(const Event& event, const UnitCommand& command, const MachineState& state) {
  if (!is_block(event)) return;
  compare_writes(state);
  record({.packet = event.packet, .command = command}, state);
}

void Recorder::before_packet(const Event& event, const MachineState& state) {
  if (!is_block(event)) return;
  records_stores_ = records_packet_ = false;
  Recording::Step step{.packet = event.packet};
  for (const Instruction& instruction : program_.packets[event.packet].instructions) {
    if (!info(instruction.op).is_vector()) continue;
    preset_registers(instruction, state);
    step.operations.push_back(with_scalars(instruction, state.scalars(core_, index_)));
    records_packet_ = true;
    records_stores_ |= info(instruction.op).is_store();
  }
  if (records_packet_) record(std::move(step), state);
}

void Recorder::after_packet(const Event& event, const MachineState& state) {
  if (!records_packet_ || !is_block(event)) return;
  compare_writes(state);
  const int64_t step = std::ssize(recording_.steps) - 1;
  for (const auto& [instruction, scalars] : recording_.steps.back().operations) {
    const uint64_t written = registers_written(instruction).vector;
    known_registers_ |= written;
    for_each_bit(written, [&](int number) {
      agrees_ &= std::ranges::equal(twin_.vector.slot(number), model_register(number, state));
      add_register(recording_.results, step, number);
    });
    if (instruction.op == Op::kVextract)
      add_register(recording_.results, step, untimed::VectorUnit::kExtracted);
  }
}

void Recorder::preset_registers(const Instruction& instruction, const MachineState& state) {
  const uint64_t unknown = registers_read(instruction).vector & ~known_registers_;
  known_registers_ |= unknown;
  for_each_bit(unknown, [&](int number) {
    std::ranges::copy(model_register(number, state), twin_.vector.slot(number).begin());
    add_register(recording_.presets, std::ssize(recording_.steps), number);
  });
}

std::span<const uint8_t> Recorder::model_register(int number, const MachineState& state) const {
  return state.vectors(core_, index_)
      .subspan(number * twin_.machine.vector.bytes, twin_.machine.vector.bytes);
}

void Recorder::add_register(std::vector<Recording::Data>& lines, int64_t step, int number) {
  lines.push_back({step, number, twin_.vector.get(number)});
  bytes_recorded_ += sizeof(Recording::Data) + lines.back().bytes.size();
}

}  // namespace hexlane

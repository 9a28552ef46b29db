#include "compiler_bridge/schedule/tasks/control_code.h"

#include <fmt/core.h>

#include <utility>

#include "compiler_bridge/kernels/builder/packer.h"

namespace hexlane::schedule {
namespace {

using kernels::Operation;
using kernels::Ref;

constexpr size_t kWindow = 24;
constexpr size_t kLongestBlock = 256;

Ref fixed(int64_t number) { return {-1, static_cast<int>(number)}; }

// base + the sum of each enclosing loop's counter times its increment. Counters run down to 0.
struct Argument {
  int64_t base;
  Shape increments;

  bool is_constant() const { return std::ranges::count(increments, 0) == std::ssize(increments); }
};

class StreamWriter {
 public:
  StreamWriter(const Machine& machine, const Shape& subroutine_starts, Program& program)
      : machine_(machine), subroutine_starts_(subroutine_starts), program_(program) {}

  void write(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      std::vector<Argument> arguments;
      for (const int64_t value : step.arguments) arguments.push_back({value, {}});
      write_step(step, arguments, 0);
    }
    block_.push_back({Op::kHalt});
    end_block();
  }

 private:
  void end_block() {
    for (const kernels::Bundle& bundle : kernels::pack(std::exchange(block_, {}), machine_, kWindow)) {
      program_.packets.push_back(kernels::to_packet(bundle));
      program_.origins.push_back({.layer = layer_});
    }
  }

  void add(Op op, std::array<Ref, kMaxFields> fields, int64_t immediate = 0) {
    block_.push_back({op, fields, static_cast<int32_t>(immediate)});
  }

  // Taken in turn, so that one command's operands can be worked out while the last is being sent.
  Ref temporary() {
    return fixed(kernels::kFirstTemporary +
                 temporaries_used_++ % (kernels::kFirstLoopCounter - kernels::kFirstTemporary));
  }

  Ref compute(const Argument& argument, Ref into) {
    add(Op::kMov, {into}, argument.base);
    if (!fits_int32(argument.base)) add(Op::kMovhi, {into, into}, argument.base >> 32);
    for (int level = 0; level < std::ssize(argument.increments); ++level) {
      const int64_t increment = argument.increments[level];
      if (increment != 0) add(Op::kMadd, {into, into, fixed(kernels::kFirstLoopCounter + level)}, increment);
    }
    return into;
  }

  void write_loop(const Step& loop, std::span<const Argument> arguments, int level) {
    std::vector<Argument> inner(arguments.begin(), arguments.end());
    for (size_t at = 0; at < inner.size(); ++at) {
      inner[at].base += (loop.count - 1) * loop.increments[at];
      inner[at].increments.push_back(-loop.increments[at]);
    }
    const Ref counter = fixed(kernels::kFirstLoopCounter + level);
    add(Op::kMov, {counter}, loop.count - 1);
    end_block();
    const int64_t top = std::ssize(program_.packets);
    std::span<const Argument> rest = inner;
    for (const Step& step : loop.body) {
      write_step(step, rest.first(step.arguments.size()), level + 1);
      rest = rest.subspan(step.arguments.size());
    }
    add(Op::kMov, {counter, counter}, -1);
    add(Op::kBge, {counter, fixed(0)}, top);
    end_block();
  }

  void write_command(const Step& step, std::span<const Argument> arguments) {
    Operation command{step.op};
    for (const OperandSpec& operand : info(step.op).operands) {
      Ref& field = command.fields[operand.field];
      if (!operand.is_scalar()) {
        field = fixed(operand.kind == OperandKind::kEngine ? step.engine : step.selector);
        continue;
      }
      const Argument& argument = arguments.front();
      arguments = arguments.subspan(1);
      if (argument.is_constant() && (argument.base == 0 || operand.uses_immediate())) {
        command.immediate = static_cast<int32_t>(argument.base);
      } else {
        field = compute(argument, temporary());
      }
    }
    block_.push_back(command);
  }

  void write_step(const Step& step, std::span<const Argument> arguments, int level) {
    if (step.layer != layer_ || block_.size() > kLongestBlock) end_block();
    layer_ = step.layer;
    if (step.is_loop()) {
      write_loop(step, arguments, level);
    } else if (step.op == Op::kCall) {
      for (int at = 0; at < std::ssize(arguments); ++at)
        compute(arguments[at], fixed(kernels::kFirstArgument + at));
      add(Op::kCall, {fixed(kernels::kLinkRegister)}, subroutine_starts_[step.selector]);
      end_block();
    } else {
      write_command(step, arguments);
    }
  }

  const Machine& machine_;
  const Shape& subroutine_starts_;
  Program& program_;
  std::vector<Operation> block_;
  int layer_ = kNoLayer;
  int64_t temporaries_used_ = 0;
};

void append(Subroutine subroutine, Program& program) {
  const auto start = static_cast<int32_t>(program.packets.size());
  for (Packet& packet : subroutine.packets) {
    for (Instruction& instruction : packet.instructions)
      instruction.immediate += info(instruction.op).has_label() ? start : 0;
    program.packets.push_back(std::move(packet));
  }
  for (const Origin& origin : subroutine.origins) {
    int file = -1;
    if (origin.file >= 0) {
      file = static_cast<int>(std::ranges::find(program.files, subroutine.files[origin.file]) -
                              program.files.begin());
      if (file == std::ssize(program.files)) program.files.push_back(subroutine.files[origin.file]);
    }
    program.origins.push_back({subroutine.layer, file, origin.line});
  }
  program.origins.resize(program.packets.size(), {.layer = subroutine.layer});
}

}  // namespace

void emit_code(Schedule& schedule, const Machine& machine, Program& program) {
  Shape starts;
  for (Subroutine& subroutine : schedule.subroutines) {
    program.labels.emplace(program.packets.size(), fmt::format("kernel{}", starts.size()));
    starts.push_back(std::ssize(program.packets));
    append(std::move(subroutine), program);
  }
  const auto write = [&](std::string label, std::vector<Step> steps) {
    const int64_t start = std::ssize(program.packets);
    program.labels.emplace(start, std::move(label));
    StreamWriter(machine, starts, program).write(roll_loops(std::move(steps), kernels::kMaxLoopCounters));
    return start;
  };
  for (int64_t core = 0; core < std::ssize(schedule.streams); ++core) {
    for (int64_t thread = 0; thread < std::ssize(schedule.streams[core]); ++thread) {
      std::vector<Step>& steps = schedule.streams[core][thread];
      if (steps.empty()) continue;
      const std::string name =
          fmt::format("{}thread{}", core > 0 ? fmt::format("core{}_", core) : "", thread);
      Entry entry{core, thread};
      if (std::ranges::any_of(steps, &Step::is_first_time_only)) {
        std::vector<Step> later = steps;
        std::erase_if(later, std::mem_fn(&Step::is_first_time_only));
        entry.again = write(name + "_again", std::move(later));
      }
      entry.packet = write(name, std::move(steps));
      program.entries.push_back(entry);
    }
  }
}

}  // namespace hexlane::schedule

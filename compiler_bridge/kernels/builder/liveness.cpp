#include "compiler_bridge/kernels/builder/liveness.h"

#include "compiler_bridge/kernels/builder/operation.h"

namespace hexlane::kernels {
namespace {

RegisterMask to_mask(RegisterSet set) {
  return RegisterMask(set.vector) | RegisterMask(set.scalar) << kFirstScalarPlace;
}

}  // namespace

std::vector<RegisterMask> find_live_registers(std::span<const Packet> code) {
  struct Effect {
    RegisterMask read;
    RegisterMask written;
    std::array<size_t, kHardwareLoops> loop_starts;
  };
  RegisterMask reserved;
  for (int number = 0; number < kScalarRegisters; ++number)
    reserved[kFirstScalarPlace + number] = number < kFirstTemporary || number >= kFirstLoopCounter;

  std::vector<Effect> effects(code.size());
  std::array<size_t, kHardwareLoops> starts{};
  for (size_t at = 0; at < code.size(); ++at) {
    effects[at] = {reserved, {}, starts};
    for (const Instruction& instruction : code[at].instructions) {
      effects[at].read |= to_mask(registers_read(instruction));
      effects[at].written |= to_mask(registers_written(instruction));
      if (instruction.op == Op::kLoop0) starts[0] = at + 1;
      if (instruction.op == Op::kLoop1) starts[1] = at + 1;
    }
  }

  std::vector<RegisterMask> live_before(code.size() + 1, reserved);
  std::vector<RegisterMask> live_after(code.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t at = code.size(); at-- > 0;) {
      RegisterMask& after = live_after[at];
      after = live_before[at + 1];
      for (size_t level = 0; level < kHardwareLoops; ++level) {
        if (code[at].ends_loop[level]) after |= live_before[effects[at].loop_starts[level]];
      }
      const RegisterMask before = (after & ~effects[at].written) | effects[at].read;
      changed |= before != live_before[at];
      live_before[at] = before;
    }
  }
  return live_after;
}

}  // namespace hexlane::kernels

#pragma once

#include <map>
#include <optional>

#include "compiler_bridge/kernels/builder/dependences.h"
#include "compiler_bridge/kernels/builder/liveness.h"

namespace hexlane::kernels {

// One trip of a loop, back in virtual registers. Those below kFirstLocal stand for two real registers each,
// which outlast a trip. The others are locals, and each trip has its own.
struct LoopBody {
  static constexpr int kFirstLocal = kRegisterPlaces / 2;

  // A scalar that takes one step a trip and is only read with an offset. Nothing depends on the step, since
  // the offsets can make up for it; in `operations` they count from where the trip began.
  struct Pointer {
    size_t stepped_by;
    int64_t step;
  };

  static Ref lasting(int place) { return {place / 2, place % 2}; }
  static bool is_local(Ref ref) { return ref.value >= kFirstLocal; }
  static int place_of(Ref lasting) { return 2 * lasting.value + lasting.number; }

  std::vector<Operation> operations;
  std::vector<Dependence> dependences;
  std::vector<OperandKind> locals;
  std::map<int, Pointer> pointers;     // By place.
  std::vector<Instruction> constants;  // Taken out of the loop, to run before it.
  RegisterMask free;                   // For the locals.
};

// `lasting` are the registers that are live between trips or after the last. Gives nothing for a body
// whose trips cannot be told apart, such as one with a command.
std::optional<LoopBody> analyse_loop(std::span<const Packet> packets, RegisterMask lasting,
                                     const Machine& machine);

}  // namespace hexlane::kernels

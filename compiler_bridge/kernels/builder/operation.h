#pragma once

#include <array>
#include <vector>

#include "isa/instruction.h"

namespace hexlane::kernels {

// How compiled code shares the scalar registers.
inline constexpr int kFirstArgument = 1;
inline constexpr int kMaxArguments = 8;
inline constexpr int kFirstTemporary = kFirstArgument + kMaxArguments;  // A kernel may overwrite these.
inline constexpr int kFirstLoopCounter = 24;
inline constexpr int kMaxLoopCounters = 6;
inline constexpr int kLinkRegister = 31;

// A field of an instruction: a virtual register plus `number` (1 for the high half of a pair), or,
// with no virtual register, `number` itself.
struct Ref {
  int value = -1;
  int number = 0;
};

// An instruction before register allocation.
struct Operation {
  Op op;
  std::array<Ref, kMaxFields> fields{};
  int32_t immediate = 0;
  bool is_shared = false;  // Among strands of code that are being woven together.
};

// Straight-line code. The one before a loop ends with the instruction that starts it.
struct Block {
  std::vector<Operation> operations;
  int ends_loop = -1;
};

struct Bundle {
  std::vector<Operation> operations;
  std::array<bool, kHardwareLoops> ends_loop{};
};

}  // namespace hexlane::kernels

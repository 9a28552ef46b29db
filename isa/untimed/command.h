#pragma once

#include "isa/instruction.h"

namespace hexlane {

// A matrix or DMA command as its unit gets it: with the registers read and the immediate added.
struct UnitCommand {
  Op op = Op::kNop;
  int selector = 0;  // The token or the matrix register.
  std::array<int64_t, 3> values{};

  bool is_wait() const { return op == Op::kMxWait || op == Op::kDmaWait; }
  bool is_signal() const { return op == Op::kMxSignal || op == Op::kDmaSignal; }
};

}  // namespace hexlane

#pragma once

#include <span>

#include "compiler_bridge/kernels/builder/operation.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

struct Dependence {
  size_t from;
  size_t to;
  int64_t packets;    // The least distance; 0 allows the same packet.
  Ref through{};      // The register, if it is one that orders them.
  int64_t trips = 0;  // In a loop: how many trips later `to` is.
};

// The cycles that a result takes beyond the packet that makes it.
int64_t result_delay(const OpInfo& producer, const Machine& machine, int64_t packet_cycles);

// Of straight-line code, through registers and among commands. A branch follows everything before it.
std::vector<Dependence> find_dependences(std::span<const Operation> operations, const Machine& machine);

}  // namespace hexlane::kernels

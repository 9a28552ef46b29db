#pragma once

#include <map>
#include <span>
#include <vector>

#include "isa/instruction.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

// Software pipelining: starts each trip of an inner loop before the last has ended. Every trip runs the same
// instructions on the same addresses as before, and no trip is added.
class Pipeliner {
 public:
  explicit Pipeliner(const Machine& machine) : machine_(machine) {}

  // For a subroutine in which no load depends on a store, and which has no branches but hardware loops and
  // its return. A loop stays as it is unless a faster one fits the registers that it leaves free.
  std::vector<Packet> overlap_trips(std::span<const Packet> subroutine);

 private:
  const Machine& machine_;
  std::map<std::vector<int32_t>, std::vector<Packet>> known_;  // The layers of a network share their loops.
};

}  // namespace hexlane::kernels

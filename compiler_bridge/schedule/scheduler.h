#pragma once

#include <span>
#include <string>

#include "compiler_bridge/schedule/memory_plan.h"
#include "compiler_bridge/schedule/step.h"

namespace hexlane::schedule {

struct Subroutine {
  int layer;
  std::vector<Packet> packets;
};

// All of a program but its control code. Layers and tapped tensors are numbered as the plans are.
struct Schedule {
  std::vector<std::vector<Step>> streams;  // One for each thread.
  std::vector<Subroutine> subroutines;
  std::vector<DramRegion> regions;
  std::vector<Tap> taps;
  std::string text;  // Each layer's tiling and addresses, for people.
};

// Only the layers in `part` run, but every tensor lies where it does in the whole.
Schedule make_schedule(const graph::Graph& graph, std::span<const LayerPlan> layers, Interval part,
                       const Machine& machine);

}  // namespace hexlane::schedule

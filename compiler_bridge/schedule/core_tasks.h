#pragma once

#include <set>

#include "compiler_bridge/schedule/staging_allocator.h"
#include "compiler_bridge/schedule/task_graph.h"
#include "compiler_bridge/schedule/tile_steps.h"

namespace hexlane::schedule {

struct TiledLayer {
  int number;
  Tiling tiling;
  Slots slots;
};

// What the code of all cores has in common.
struct Pools {
  SubroutinePool subroutines;
  DescriptorPool descriptors;
  std::vector<Tap> taps;
};

// Turns one core's tiles into tasks: loads, work and stores.
class CoreTasks {
 public:
  CoreTasks(const Job& job, const MemoryPlan& memory, int64_t core, Pools& pools);

  // With `inputs_are_late`, activations are loaded by the engine that stores, so that weights can overtake.
  void add_share(const TiledLayer& layer, const Stage& stage, const Stripe& stripe, bool inputs_are_late);

  // Orders all of the core's earlier use of writable DRAM before all later use, by any core.
  void add_barrier(int layer);

  std::vector<std::vector<Step>> take_streams() { return tasks_.take_streams(); }
  CorePlan take_plan() { return tasks_.take_plan(); }

 private:
  class ShareTasks;

  struct LoadedPart {
    int layer;
    size_t operand;
    Shape start;
    Shape size;

    auto operator<=>(const LoadedPart&) const = default;
  };

  const Job& job_;
  const MemoryPlan& memory_;
  int64_t core_;
  Pools& pools_;
  TaskGraph tasks_;
  TileSteps tile_steps_;
  std::set<LoadedPart> loaded_;  // Of the constants that have room in TCM.
};

}  // namespace hexlane::schedule

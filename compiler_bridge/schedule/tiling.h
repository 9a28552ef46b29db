#pragma once

#include <functional>
#include <optional>

#include "compiler_bridge/schedule/job.h"

namespace hexlane::schedule {

// Room in TCM for the tiles of an operand that lives in DRAM.
struct Staging {
  int64_t bytes = 0;
  int64_t slots = 0;       // None for an operand that is already in TCM.
  bool holds_all = false;  // Each part of the operand has a slot of its own.
};

struct Tiling {
  Shape size;
  std::vector<size_t> loop_order;  // Axes, outermost first.
  int64_t workers = 1;             // Units that take tiles in turn.
  std::vector<Staging> staging;    // For each operand.
  double spare_dram_cycles = 0;    // By estimate; negative if DRAM takes longer than the work.
};

enum class Home : uint8_t { kTcm, kDram, kConstant };

// What DRAM moves for an operand's part of work of this size, in whole bursts.
int64_t bytes_on_the_bus(const kernels::Operand& operand, const Shape& size, const Machine& machine);

// Roughly what a core takes for work of this size, with every operand in TCM.
double estimate_cycles(const kernels::TiledKernel& kernel, const Shape& size, const Machine& machine);

struct TilingProblem {
  const kernels::TiledKernel& kernel;
  Shape extents;            // Of the work.
  std::vector<Home> homes;  // Of each operand.
  const Machine& machine;
  int64_t cores = 1;     // That share DRAM's bandwidth.
  bool searches = true;  // Or else the largest tile that fits will do.
  bool prefetches = true;
  double head_start = 0;         // Cycles for which constants can be loaded before the work could begin.
  double neighbours_cycles = 0;  // Of the layers on either side, if another unit runs them.
  std::function<bool(const std::vector<Staging>&)> fits;
};

// The quickest tiling, by estimate, whose staging fits. The search is bounded, and includes the tiling of
// least_footprint().
Tiling choose_tiling(const TilingProblem& problem);

// The tiles of some work, in a tiling's order.
class Tiles {
 public:
  Tiles(const kernels::Box& work, const Tiling& tiling);

  int64_t count() const { return element_count(counts_); }
  kernels::Box operator[](int64_t number) const;

  // How many tiles in a row touch the same part of an operand.
  int64_t sharing(const kernels::Operand& operand) const;

 private:
  const kernels::Box& work_;
  const Tiling& tiling_;
  Shape counts_;  // Along each axis.
};

}  // namespace hexlane::schedule

#pragma once

#include "compiler_bridge/kernels/lines/pool_lanes.h"

namespace hexlane::kernels {

// Neighbouring results along a row, whose windows have equally many columns inside the input.
struct PoolRun {
  int64_t positions;
  int64_t channels;
  int64_t columns;
  graph::Convolution::Pair stride;
  int64_t window_rows;  // Of a window that lies wholly inside.
  bool has_control;     // See RunPlan::packing_control().
  bool is_dense;        // Whether each pixel follows the last, in the input and in the result.
};

// How a run lies along the lanes, and how many rows of results share the rows of input that they load.
class RunPlan {
 public:
  // An operand, from the run's first element.
  struct Image {
    Address start;
    int64_t row_bytes;
    int64_t pixel_bytes;
  };

  // Of one row of results.
  struct Window {
    Interval rows;
    int64_t divisor;
  };

  // The quickest. Unless it is flat, the run has no more channels than a chunk.
  RunPlan(const PoolLanes& lanes, const PoolRun& run);

  // Whether all of the run's elements are one stretch, which can be cut into chunks anywhere.
  static bool is_flat(const PoolRun& run) {
    return run.positions == 1 || (run.is_dense && run.stride[1] == 1);
  }

  // With a stride, a chunk is worked out as if there were none, and then its true results are packed
  // together.
  static int64_t pixels_in_chunk(const PoolLanes& lanes, const PoolRun& run);
  static bool packs_by_dealing(const PoolRun& run);  // Otherwise it takes a control vector, from TCM.
  static Bytes packing_control(const PoolLanes& lanes, const PoolRun& run);
  bool packs() const { return !is_flat(run_) && step_ > 1; }

  int64_t rows_at_once() const;
  double packets(int64_t rows) const;

  void write(KernelBuilder& builder, const Image& input, const Image& output, std::span<const Window> windows,
             Address control) const;

 private:
  class StepWriter;

  // A unit is an element of a flat run, and otherwise a pixel.
  int64_t units() const { return is_flat(run_) ? run_.positions * run_.channels : run_.positions; }
  int64_t elements_in(int64_t units) const;
  int64_t halo() const { return (run_.columns - 1) * run_.channels; }
  int64_t chunks_of_a_row() const {
    return shifts_ ? ceil_div(elements_in(step_) + halo(), lanes_->chunk()) : 1;
  }
  int64_t loads_of_a_row() const { return shifts_ ? chunks_of_a_row() : run_.columns; }
  int64_t shifts_of_a_row() const;

  const PoolLanes* lanes_;
  PoolRun run_;
  int64_t step_;         // In units.
  bool shifts_ = false;  // Whether a row is loaded once and shifted in registers, or loaded for each column.
};

}  // namespace hexlane::kernels

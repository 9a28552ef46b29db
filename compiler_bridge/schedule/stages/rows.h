#pragma once

#include "compiler_bridge/schedule/job/job.h"

namespace hexlane::schedule {

// A kernel's result as a list of rows: the smallest pieces that it can make one after another in memory.
// Layers have different axes, so it is through rows, and their bytes, that one tells another what it needs.
class Rows {
 public:
  explicit Rows(const kernels::TiledKernel& kernel);

  int64_t count() const { return count_; }

  // The numbers of equal parts that the rows fall into by themselves, such as images, and lines of pixels.
  Shape natural_parts() const;

  // Part `part` of `parts` begins here, or at the edge of a natural part if one is near.
  int64_t boundary(int64_t part, int64_t parts, int64_t slack) const;

  Interval holding(Interval result_bytes) const;

  // To whole natural parts, if that adds little.
  Interval rounded_out(Interval rows) const;

  std::vector<kernels::Box> work(Interval rows) const;

 private:
  struct Level {
    size_t axis;
    int64_t extent;    // In steps.
    int64_t step = 1;  // In points of the axis.
    int64_t rows = 1;  // In a step.
  };

  void add_work(Interval rows, size_t depth, kernels::Box box, std::vector<kernels::Box>& boxes) const;

  kernels::Box whole_;
  std::vector<Level> levels_;
  int64_t count_ = 1;
  int64_t row_bytes_ = 0;
};

}  // namespace hexlane::schedule

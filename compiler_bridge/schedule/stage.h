#pragma once

#include <map>

#include "compiler_bridge/schedule/job.h"

namespace hexlane::schedule {

// What one layer does in one stripe.
struct Share {
  std::vector<kernels::Box> work;
  std::vector<kernels::Box> owned;  // The work less the halo, which other stripes do as well.
};

// A pass through all the layers of a stage, for part of their results. It needs nothing from another stripe.
struct Stripe {
  int64_t core = 0;
  std::vector<Share> shares;
  std::map<graph::TensorId, Interval>
      windows;  // Its bytes of each root that the stage both writes and reads.
};

// Consecutive layers that run a stripe at a time. Stripes keep activations in TCM, and share work among
// cores.
struct Stage {
  Interval layers;
  int64_t cores = 1;
  std::vector<Stripe> stripes;
  std::map<graph::TensorId, graph::TensorId> overwrites;  // For a result that takes over another's window.

  bool is_cut() const { return stripes.size() > 1; }
  bool takes_turns() const { return std::ssize(stripes) > cores; }
};

Stage whole_layer(const Job& job, int64_t layer);
std::vector<Stage> whole_layers(const Job& job);

// No layer before these may write a root that they both write and read. There may be fewer stripes than
// asked.
Stage cut_by_rows(const Job& job, Interval layers, int64_t stripes, int64_t cores);

// The axis along which cut_by_columns() cuts, and the size of the parts.
struct ColumnCut {
  size_t axis;
  int64_t size;
};
std::vector<ColumnCut> find_column_cuts(const kernels::TiledKernel& kernel, int64_t cores);
Stage cut_by_columns(const Job& job, int64_t layer, ColumnCut cut);

}  // namespace hexlane::schedule

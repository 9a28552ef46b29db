#pragma once

#include "hw/stress/workspace.h"

namespace hexlane::stress {

// Transfers that one dma.start can run. None writes what another reads.
struct Chain {
  std::vector<Transfer> transfers;  // With their true addresses.
  IndexList indices;                // With no rows if none of them is indexed.

  std::vector<Use> uses() const;
  bool is_legal(const Workspace& space) const;
  int64_t guess_cycles(const Machine& machine) const;
};

class ChainDrawer {
 public:
  explicit ChainDrawer(Workspace& space);

  Chain draw();

 private:
  IndexList draw_indices();
  Transfer draw_shape(bool is_indexed, int64_t most_bursts);
  int64_t draw_stride(int64_t dense);
  std::optional<Transfer> draw_transfer(const IndexList& indices, int64_t most_bursts);

  Workspace& space_;
  Dice& dice_;
  int64_t burst_;
  Interval pool_;  // Noise in TCM.
  IndexList indices_;
};

}  // namespace hexlane::stress

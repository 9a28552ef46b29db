#pragma once

#include <vector>

#include "compiler_bridge/precision/encodings.h"

namespace hexlane::precision {

// What one run of the reference interpreter showed. Both have an entry for each tensor.
struct Calibration {
  std::vector<Range> ranges;  // Of the floats, but for a convolution's weights.

  // For the result of a softmax: the least of the greatest inputs of its rows, leaving out those that are
  // wholly masked. Infinite if there is none.
  std::vector<double> lowest_peaks;
};

Calibration calibrate(const graph::Graph& graph, const std::vector<Bytes>& inputs);

}  // namespace hexlane::precision

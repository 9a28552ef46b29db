#pragma once

#include <vector>

#include "compiler_bridge/precision/encodings.h"

namespace hexlane::precision {

// What one run of the reference interpreter showed. Its lists have an entry for each tensor.
struct Calibration {
  std::vector<Range> ranges;  // Of the floats, but for a convolution's weights.

  // For the result of a softmax: the least of the greatest inputs of its rows, leaving out those that are
  // wholly masked. Infinite if there is none.
  std::vector<double> lowest_peaks;

  // For a tensor of made-up values: how far huge constants carry it.
  std::vector<std::optional<Range>> from_constants;
  std::string first_overflow;  // The node at which made-up values do, if any.
};

Calibration calibrate(const graph::Graph& graph, const std::vector<Bytes>& inputs,
                      const std::vector<bool>& is_made_up, const std::vector<Range>& huge);

}  // namespace hexlane::precision

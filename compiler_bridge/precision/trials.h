#pragma once

#include "compiler_bridge/precision/effects.h"
#include "compiler_bridge/precision/half_scheme.h"

namespace hexlane::precision {

struct TrialResult {
  Widening widening;
  std::vector<Reach> seen;  // With that widening, for each tensor of the source.
  int64_t near_ties = 0;    // Elements of the outputs that rounding decides the other way.
};

// Runs what follows from the given inputs through the reference, in fp32 and then in fp16, and adds to
// `start` as little as makes the two agree.
TrialResult widen_for_inputs(const graph::Graph& graph, const FloatParts& parts,
                             const std::vector<Effects>& effects, const std::vector<bool>& is_made_up,
                             const std::vector<Bytes>& inputs, const Widening& start);

}  // namespace hexlane::precision

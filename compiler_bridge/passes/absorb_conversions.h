#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

// Where a float result is only ever quantised, perhaps after moves and clamps, its node writes the quantised
// tensor itself. Rounding commutes with those, so the values are the same.
void absorb_conversions(graph::Graph& graph);

}  // namespace hexlane::passes

#pragma once

#include "compiler_bridge/precision/precision.h"

namespace hexlane::precision {

// Leaves the conversions at a graph's edges to the host, be they the file's own or apply_precision's: each
// float input takes the format that it would be converted to, and each float output the one that it would
// come from.
void narrow_edges(graph::Graph& graph, Conversion& conversion);

}  // namespace hexlane::precision

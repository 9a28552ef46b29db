#pragma once

#include "compiler_bridge/graph/graph.h"
#include "isa/machine/machine.h"

namespace hexlane::passes {

// Makes arithmetic between an image and a constant for each channel work on pixels of at least
// vector.least_pixel_bytes, as on a machine that gives each pixel a vector of its own.
void pad_channels(graph::Graph& graph, const Machine& machine);

}  // namespace hexlane::passes

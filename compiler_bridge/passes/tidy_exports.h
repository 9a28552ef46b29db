#pragma once

#include "compiler_bridge/graph/graph.h"

// These undo what a framework's exporter spells out, so that cycles and rounding are those of the network.
namespace hexlane::passes {

// Finds layer and RMS norms, log-softmax, GELU, SiLU and hard swish that are written as float arithmetic.
void recognise_formulas(graph::Graph& graph);

// Folds constant factors and addends along the channels into the float convolution that they follow.
void fold_into_weights(graph::Graph& graph);

}  // namespace hexlane::passes

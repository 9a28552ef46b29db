#pragma once

#include "compiler_bridge/interface/compilation.h"
#include "compiler_bridge/precision/effects.h"
#include "compiler_bridge/precision/encodings.h"
#include "compiler_bridge/precision/narrowing.h"
#include "compiler_bridge/precision/precision.h"

namespace hexlane::precision {

// What each tensor of a graph in fp16 must not reach. The other arguments are of its source.
std::map<graph::TensorId, Watch> find_watches(const Narrowed& narrowed, const graph::Graph& source,
                                              const std::vector<Effects>& effects,
                                              const std::vector<Range>& huge);

// Marks the widened layers of the program that was compiled from `graph`, and gives it the watches.
void record_conversion(const Conversion& conversion, const graph::Graph& graph, Compilation& compilation);

// Its name in quotes, and the source nodes in it if it is named after none of them.
std::string describe_layer(const Layer& layer);

}  // namespace hexlane::precision

#pragma once

#include "compiler_bridge/compose/graph_builder.h"
#include "isa/machine/machine.h"

// A global pool has few results, which leave most lanes and contexts idle. So each result is first worked out
// in parts, which a second, short reduction joins.
namespace hexlane::passes {

// The places along the axis are cut into pieces, for the contexts. Of n strands, strand s takes places s, s +
// n, s + 2n and so on of its piece, so that the strands lie side by side along the lanes.
struct Division {
  int64_t pieces = 1;
  int64_t strands = 1;

  int64_t parts() const { return pieces * strands; }
};

// The quickest, for a reduction over the middle one of three axes.
Division division_for(graph::Reduce::Kind kind, const graph::Format& format, const Shape& around,
                      const Machine& machine);

// x has those three axes.
graph::TensorId in_parts(graph::GraphBuilder& builder, graph::Reduce::Kind kind, graph::TensorId x,
                         Division division, const graph::Format& result);

// As a sum and a Rescale, which can be done in parts. Nothing if no Rescale is exact for it.
std::optional<graph::TensorId> exact_global_average(graph::GraphBuilder& builder, graph::Pool::Kind kind,
                                                    graph::TensorId x, const graph::Format& result);

}  // namespace hexlane::passes

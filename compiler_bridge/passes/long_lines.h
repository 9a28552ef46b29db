#pragma once

#include "compiler_bridge/compose/graph_builder.h"

// For lines that are too long for TCM: the same operators as reductions and element-wise steps, which can
// take a line in pieces.
namespace hexlane::passes {

graph::TensorId in_steps(graph::GraphBuilder& builder, const graph::ArgMax& op, graph::TensorId x,
                         const graph::Format& result);
graph::TensorId in_steps(graph::GraphBuilder& builder, const graph::Softmax& op, graph::TensorId x,
                         const graph::Format& result);
graph::TensorId in_steps(graph::GraphBuilder& builder, const graph::Norm& op, graph::TensorId x,
                         const graph::Format& result);

}  // namespace hexlane::passes

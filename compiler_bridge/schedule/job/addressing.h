#pragma once

#include "compiler_bridge/schedule/job/job.h"

namespace hexlane::schedule {

// Gives each node a kernel, unless it only names bytes that are there already, or is a move that addressing
// can do. Kernels add constants to the graph.
// A move is taken to cost `weight_of_moves` times its own cycles, for the loads that it holds up.
Job make_job(graph::Graph& graph, const Machine& machine, Optimisations optimisations,
             std::shared_ptr<CostModel> cost_model, double weight_of_moves);

bool has_addressable_moves(const graph::Graph& graph);

}  // namespace hexlane::schedule

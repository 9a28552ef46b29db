#pragma once

#include "compiler_bridge/schedule/job.h"

namespace hexlane::schedule {

// Gives each node a kernel, unless it only names bytes that are there already, or is a move that addressing
// can do. Kernels add constants to the graph.
Job make_job(graph::Graph& graph, const Machine& machine, Optimisations optimisations);

}  // namespace hexlane::schedule

#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void lower_lanes(graph::Graph&, const Machine&) {}

}  // namespace hexlane::passes

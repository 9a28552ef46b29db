#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void lower_moves(graph::Graph&, const Machine&) {}

}  // namespace hexlane::passes

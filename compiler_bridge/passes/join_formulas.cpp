#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void join_formulas(graph::Graph&) {}

}  // namespace hexlane::passes

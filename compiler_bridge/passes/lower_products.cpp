#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void lower_products(graph::Graph&, const Machine&) {}

}  // namespace hexlane::passes

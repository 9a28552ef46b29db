#pragma once

#include <string>
#include <vector>

#include "compiler_bridge/interface/compilation.h"
#include "compiler_bridge/interface/optimisations.h"

namespace hexlane {

struct CompileOptions {
  std::string layer;  // A layer, or a source node in one, that is to run by itself.
  Optimisations optimisations;
  bool keeps_constants = false;  // In the TCM that is left over, for when the program runs again.
};

// The graph must be sound, and its constants must have values.
Compilation compile(const graph::Graph& source, const Machine& machine, const CompileOptions& options = {});

}  // namespace hexlane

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
  bool estimates_best = true;    // Under another toolchain's profile, also plans the graph under hexlane's.
};

// The graph must be sound, and its constants must have values.
Compilation compile(const graph::Graph& source, const Machine& machine, const CompileOptions& options = {});

// In the order in which they run.
std::vector<std::string> pass_names();

// For people: the graph after the pass of that name, or after all of them for "lowered".
std::string graph_after(const graph::Graph& source, const Machine& machine, const CompileOptions& options,
                        std::string_view stage);

}  // namespace hexlane

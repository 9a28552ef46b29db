#pragma once

#include <string>
#include <vector>

#include "compiler_bridge/graph/graph.h"
#include "compiler_bridge/optimisations.h"

namespace hexlane {

struct Compilation {
  Program program;
  std::vector<graph::StandIn> tap_meanings;  // What each of the program's tapped tensors holds.
  std::vector<Layer> tap_layers;             // And the layer that gives it.
  std::string lowered_text;                  // The stages in between, for people.
  std::string schedule_text;

  // Where `program` is one layer: those that come before and after it, if any do. Each goes on from the
  // memory that the last has left, and taps its own layers.
  std::optional<Program> before;
  std::optional<Program> after;
};

struct CompileOptions {
  std::string layer;  // A layer, or a source node in one, that is to run by itself.
  Optimisations optimisations;
  bool keeps_constants = false;  // In the TCM that is left over, for when the program runs again.
};

// The graph must be sound, and its constants must have values.
Compilation compile(const graph::Graph& source, const Machine& machine, const CompileOptions& options = {});

}  // namespace hexlane

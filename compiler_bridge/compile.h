#pragma once

#include <string>
#include <vector>

#include "compiler_bridge/graph/graph.h"

namespace hexlane {

struct Compilation {
  Program program;
  std::vector<graph::StandIn> tap_meanings;  // What each of the program's tapped tensors holds.
  std::string lowered_text;                  // The stages in between, for people.
  std::string schedule_text;

  // Where `program` is one layer: those that come before and after it, if any do. Each goes on from the
  // memory that the last has left, and taps its own layers.
  std::optional<Program> before;
  std::optional<Program> after;
};

// The graph must be sound, and its constants must have values.
// `layer` names a layer, or a source node in one, that is to run by itself.
Compilation compile(const graph::Graph& source, const Machine& machine, const std::string& layer = "");

}  // namespace hexlane

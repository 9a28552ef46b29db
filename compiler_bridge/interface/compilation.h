#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane {

struct Compilation {
  Program program;
  std::vector<graph::StandIn> tap_meanings;  // What each of the program's tapped tensors holds.
  std::vector<Layer> tap_layers;             // And the layer that gives it.
  std::string schedule_text;                 // For people.

  // Where `program` is one layer: those that come before and after it, if any do. Each goes on from the
  // memory that the last has left, and taps its own layers.
  std::optional<Program> before;
  std::optional<Program> after;
};

}  // namespace hexlane

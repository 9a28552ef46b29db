#pragma once

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

// Both ends belong to it.
struct IntegerRange {
  Whole least = 0;
  Whole greatest = 0;

  static IntegerRange of(DataType type) { return {info(type).min, greatest_whole(type)}; }

  bool fits(DataType type) const { return least >= info(type).min && greatest <= greatest_whole(type); }
  IntegerRange summed(int64_t count) const { return {least * count, greatest * count}; }
};

// For each integer tensor, bounds on its stored values in any run. They follow from types, from constants
// that were not invented, and from the limits outside which an input is refused; never from an input's
// values.
std::vector<IntegerRange> find_integer_ranges(const graph::Graph& graph,
                                              const std::vector<Shape>& input_limits);

}  // namespace hexlane::passes

#pragma once

#include <vector>

#include "compiler_bridge/graph/graph.h"

// A plain interpreter, straight from the operators' definitions. Nothing here uses the arithmetic of the
// instruction set or of the kernels.
namespace hexlane::reference {

// For each element of a tensor, the least and the greatest stored value that would be right.
struct Bounds {
  std::vector<double> low;
  std::vector<double> high;  // Empty if it would be the same.

  // Of 64-bit integers that are known exactly, which `low` has only rounded. Empty for any others.
  std::vector<Whole> wholes;

  // Just what an array holds.
  static Bounds of(DataType type, const Bytes& array, int64_t elements);

  const std::vector<double>& upper() const { return high.empty() ? low : high; }
};

// In both, an input that is a constant may be null, and is then read from its tensor.
using Values = std::vector<const Bounds*>;

// What the node may give, within the tolerances of docs/operators.md.
Bounds allowed_results(const graph::Graph& graph, const graph::Node& node, const Values& inputs);

// The stored values nearest to the true ones, for folding constants and for calibration.
Bounds nearest_results(const graph::Graph& graph, const graph::Node& node, const Values& inputs);

// The contents of the result of a node whose inputs are all constants with values.
Bytes fold(const graph::Graph& graph, const graph::Node& node);

}  // namespace hexlane::reference

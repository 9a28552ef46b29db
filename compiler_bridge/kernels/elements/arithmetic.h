#pragma once

#include "compiler_bridge/kernels/elements/elementwise.h"

namespace hexlane::kernels {

// Element-wise work, before a form has been chosen for it.
struct Arithmetic {
  const graph::Graph& graph;
  graph::Formula formula;
  std::vector<graph::TensorId> inputs;
  Shape shape;  // Of the result.
  const Machine& machine;
  Optimisations optimisations;

  const graph::Tensor& input(size_t index) const { return graph.tensors[inputs[index]]; }
  const graph::Format& result() const { return formula.steps.back().format; }
};

// The steps of a ScaleShift whose inputs have these formats.
graph::Formula scale_and_shift(const std::vector<graph::Format>& inputs, const graph::Format& result);

// Roughly what its cheapest form takes, for as many elements as a vector has bytes.
double packets_in_lanes(const Arithmetic& work);

// Whether its cheapest form is a table that is gathered from TCM.
bool is_gathered(const Arithmetic& work);

// The forms. Each gives nothing for work that it cannot do within the tolerances.

// Sums, products and clamps of quantised tensors of 16 bits, and weighted sums of bytes, in integers.
std::optional<LaneProgram> in_fixed_point(const Arithmetic& work);

// fp16 throughout, in lanes of 16 bits.
std::optional<LaneProgram> in_half_floats(const Arithmetic& work);

}  // namespace hexlane::kernels

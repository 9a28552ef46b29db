#pragma once

#include "compiler_bridge/graph/graph.h"
#include "compiler_bridge/interface/optimisations.h"
#include "isa/machine/machine.h"

namespace hexlane::passes {

// Gives seeded values to the constants that have none, scaled so that activations fill their
// encodings without saturating, and notes that as an assumption. Gives those constants.
// Kernels are chosen by the values of their constants, so `seed` only orders the weights of convolutions. All
// else follows `form_seed`.
std::vector<graph::TensorId> invent_weights(graph::Graph& graph, uint64_t seed, uint64_t form_seed = 0);

// The rest run in this order.

// Turns the integer clamps and rescales that change no value into reshapes, and lets exact products read past
// those that only change signedness.
void drop_idle_steps(graph::Graph& graph);

// Folds a constant bias, a Rescale and clamps into the exact product before them.
void fill_output_stages(graph::Graph& graph);

// Moves a widening Rescale behind a maximum or a minimum, if its other readers can do it themselves.
void delay_widening(graph::Graph& graph);

// Marks the wide integers that provably fit one signed word. Of the others, only element-wise kernels take
// two words, so it rewrites their reductions, powers and uses as indices.
void lower_long_integers(graph::Graph& graph, const std::vector<Shape>& input_limits);

// Joins real-valued element-wise nodes into formulas, where one loop is cheaper than several.
void join_chains(graph::Graph& graph, const Machine& machine, Optimisations optimisations);

// Rewrites the products whose formats no unit multiplies directly.
void lower_products(graph::Graph& graph, const Machine& machine);

// Joins exact integer element-wise nodes into formulas.
void join_formulas(graph::Graph& graph, const Machine& machine);

// Turns every function from a single byte to a byte into a Lookup.
void make_tables(graph::Graph& graph);

// Cancels transposes against each other, across reshapes and element-wise nodes. The Reshape nodes
// that remain cost nothing, and no two outputs, nor an output and an input, share their bytes.
void fold_layouts(graph::Graph& graph);

// Joins chains of tables, folds clamps into products, and zero padding and needless trimming into windows.
void fuse(graph::Graph& graph, Optimisations optimisations);

// Rewrites what the vector kernels cannot take, or would waste most of their lanes on.
void lower_lanes(graph::Graph& graph, const Machine& machine);

// Rewrites the moves that DMA would make in short runs.
void lower_moves(graph::Graph& graph, const Machine& machine);

}  // namespace hexlane::passes

#pragma once

#include <optional>
#include <span>

#include "compiler_bridge/graph/graph.h"

// Functions of one narrow value, as tables.
namespace hexlane::graph {

// Where the inputs first name the one tensor that is not a constant, if there is just one.
std::optional<size_t> only_variable(std::span<const Tensor* const> inputs);

// What the formula's constants broadcast to, its multipliers included. Each element is a channel.
Shape channels_of(const Formula& formula, std::span<const Tensor* const> inputs);

// For each channel in turn, the formula's stored result for each stored value of that input, by its bits. It
// has 8 or 16.
Bytes tabulate(const Formula& formula, std::span<const Tensor* const> inputs);

}  // namespace hexlane::graph

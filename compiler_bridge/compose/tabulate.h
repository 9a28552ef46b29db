#pragma once

#include <optional>
#include <span>

#include "compiler_bridge/graph/graph.h"

// Functions of one narrow value, as tables.
namespace hexlane::graph {

// Where the inputs first name the one tensor that is not a constant of one element, if there is just one.
std::optional<size_t> only_variable(std::span<const Tensor* const> inputs);

// The formula's stored result for each stored value of that input, by its bits. It has 8 or 16.
Bytes tabulate(const Formula& formula, std::span<const Tensor* const> inputs);

}  // namespace hexlane::graph

#pragma once

#include <span>

#include "compiler_bridge/graph/operators.h"

namespace hexlane::reference {

// Carries out an operator that only moves. `arrays` has the elements of each input in any form, but
// those of a Gather's indices come as `indices`. `filler` stands for padding and for an index out of range.
template <typename Element>
std::vector<Element> move_elements(const graph::Operator& op, graph::Inputs inputs, const Shape& result,
                                   const std::vector<std::span<const Element>>& arrays,
                                   std::span<const double> indices, Element filler);

// The elements of an array, in the order in which a view of all of them walks over it.
Bytes elements_through(const Bytes& stored, int64_t element_bytes, const std::vector<graph::Factor>& view);

}  // namespace hexlane::reference

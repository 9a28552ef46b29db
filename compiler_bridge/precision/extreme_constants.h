#pragma once

#include "compiler_bridge/precision/effects.h"
#include "compiler_bridge/precision/encodings.h"
#include "compiler_bridge/precision/half_scheme.h"

// What a graph's constants alone say about its range.
namespace hexlane::precision {

// For each tensor, how far the constants beyond fp16 carry it if the other values are near 1. A side that
// stays within fp16 is 0.
std::vector<Range> follow_huge_constants(const graph::Graph& graph, const std::vector<Reach>& constants);

// What huge constants reach and would spoil, and the way from a tiny floor or epsilon to the logarithm or
// division that it guards.
Widening widen_for_constants(const graph::Graph& graph, const FloatParts& parts,
                             const std::vector<Reach>& constants, const std::vector<Effects>& effects);

}  // namespace hexlane::precision

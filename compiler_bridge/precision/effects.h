#pragma once

#include <vector>

#include "compiler_bridge/graph/kinds.h"
#include "isa/program/reach.h"

namespace hexlane::precision {

// What it does to a graph's outputs if a value is too large for fp16.
enum class Harm : uint8_t {
  kNone,    // A clamp, a softmax or the like gives the same result.
  kIfKept,  // A select or a slice may drop it. Otherwise it shows in their result.
  kSpoils
};

// What the readers of a tensor make of its values' leaving the range of fp16.
struct Effects {
  Harm above = Harm::kNone;
  Harm below = Harm::kNone;
  bool needs_digits = false;  // Its relative error matters, however small all its values are.
  bool is_angle = false;      // Its absolute error matters, however large they are.
};

// The values of each float constant; nothing for other tensors, nor for those that are taken to be ordinary.
std::vector<Reach> constant_reaches(const graph::Graph& graph, const std::vector<bool>& is_ordinary);

std::vector<Effects> find_effects(const graph::Graph& graph, const std::vector<Reach>& constants);

// Whether the result goes to infinity as this input nears zero.
bool has_pole(const graph::Node& node, size_t input);

inline bool has_gaps(const graph::Operator& op) { return has_trait(op, graph::Trait::kHasGaps); }

}  // namespace hexlane::precision

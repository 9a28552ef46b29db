#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "compiler_bridge/graph/kinds.h"

// What the passes that fuse integer arithmetic ask about a node.
namespace hexlane::passes {

// The node as a step of a formula, if it is exact integer arithmetic on single elements.
std::optional<graph::Formula::Step> integer_step(const graph::Graph& graph, const graph::Node& node);

// The stored values that a Relu or a clamp keeps to, if that is all that it does.
std::optional<std::pair<double, double>> stored_clamp(const graph::Graph& graph, const graph::Node& node);

// Whether it is a Convolution or a MatMul that sums stored integers.
bool is_exact_product(graph::Node& node, const graph::Format& result);

// Narrows the stage's bounds, as a clamp after it would.
void add_clamp(graph::OutputStage& stage, std::pair<double, double> bounds);

// Whether it is a Reshape that keeps the stored values, and one that keeps the shape too.
bool keeps_values(const graph::Graph& graph, const graph::Node& node);
bool only_relabels(const graph::Graph& graph, const graph::Node& node);

// Whether its result has more bytes to an element than its first input.
bool widens(const graph::Graph& graph, const graph::Node& node);

// For each tensor, whether all that read it, behind any reshapes, are integer steps or are `excused`.
std::vector<bool> read_only_by_steps(const graph::Graph& graph,
                                     bool (*excused)(const graph::Node&) = nullptr);

}  // namespace hexlane::passes

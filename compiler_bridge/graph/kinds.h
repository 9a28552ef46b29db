#pragma once

#include <optional>
#include <utility>

#include "compiler_bridge/graph/graph.h"

// Questions that several passes ask about an operator.
namespace hexlane::graph {

template <typename Op>
bool is_of_kind(const Operator& op, typename Op::Kind kind) {
  const auto* known = std::get_if<Op>(&op);
  return known != nullptr && known->kind == kind;
}

template <typename Op>
bool is_of_kind(const Node& node, typename Op::Kind kind) {
  return is_of_kind<Op>(node.op, kind);
}

// The real bounds of a Relu or a clamp.
inline std::optional<std::pair<double, double>> clamp_bounds(const Operator& op) {
  if (is_of_kind<Unary>(op, Unary::Kind::kRelu)) return std::pair(0.0, kInfinity);
  if (!is_of_kind<Unary>(op, Unary::Kind::kClamp)) return std::nullopt;
  return std::pair(std::get<Unary>(op).alpha, std::get<Unary>(op).beta);
}

// Whether it is a clamp that the range of a quantised format already applies.
inline bool is_idle_clamp(const Operator& op, const Format& format) {
  const auto bounds = clamp_bounds(op);
  return bounds && format.is_quantised() && format.nearest(bounds->first) == format.nearest(-kInfinity) &&
         format.nearest(bounds->second) == format.nearest(kInfinity);
}

}  // namespace hexlane::graph

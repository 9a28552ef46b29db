#include "compiler_bridge/precision/signs.h"

#include "compiler_bridge/graph/kinds.h"

namespace hexlane::precision {
namespace {

using namespace graph;

bool is_never_negative(const Node& node, const std::vector<bool>& found) {
  const auto is_found = [&](TensorId id) { return found[id]; };
  const bool first = found[node.inputs[0]];
  const bool all = std::ranges::all_of(node.inputs, is_found);
  if (const auto bounds = clamp_bounds(node.op)) return bounds->second >= 0 && (first || bounds->first >= 0);
  if (const auto* op = std::get_if<Unary>(&node.op)) {
    using enum Unary::Kind;
    constexpr std::array kUnsigned{kSigmoid, kSoftplus, kHardSigmoid, kExp, kSqrt, kRsqrt, kSquare, kAbs};
    return std::ranges::count(kUnsigned, op->kind) > 0 || (first && only_converts(node.op));
  }
  if (const auto* op = std::get_if<Binary>(&node.op)) {
    using enum Binary::Kind;
    if (op->kind == kMaximum) return std::ranges::any_of(node.inputs, is_found);
    return op->kind == kSquaredDifference || (all && (op->kind == kAdd || op->kind == kMultiply ||
                                                      op->kind == kDivide || op->kind == kMinimum));
  }
  if (const auto* op = std::get_if<Softmax>(&node.op)) return !op->takes_log;
  if (const auto* op = std::get_if<Pad>(&node.op)) return first && op->value >= 0;
  if (const auto* op = std::get_if<Interpolate>(&node.op)) return first && std::ranges::min(op->weights) >= 0;
  if (const auto* op = std::get_if<Convolution>(&node.op)) return op->stage.lowest >= 0;
  if (is_any_of<Select>(node.op)) return found[node.inputs[1]] && found[node.inputs[2]];
  if (is_any_of<Gather>(node.op)) return first;
  return all && (only_moves(node.op) || is_any_of<Pool, Reduce>(node.op));
}

}  // namespace

std::vector<bool> find_unsigned(const Graph& graph, const std::function<bool(TensorId)>& is_unsigned) {
  std::vector<bool> found(graph.tensors.size());
  for (TensorId id = 0; id < std::ssize(found); ++id) {
    const Tensor& tensor = graph.tensors[id];
    found[id] = tensor.format().is_float() ? tensor.is_constant && is_unsigned(id)
                                           : tensor.format().is_plain() && info(tensor.type).min == 0;
  }
  for (const Node& node : graph.nodes) {
    if (graph.tensors[node.output()].format().is_float())
      found[node.output()] = is_never_negative(node, found);
  }
  return found;
}

}  // namespace hexlane::precision

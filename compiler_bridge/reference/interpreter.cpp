#include "compiler_bridge/reference/interpreter.h"

#include "compiler_bridge/reference/evaluation.h"
#include "compiler_bridge/reference/moves.h"
#include "isa/support/error.h"
#include "isa/support/interruption.h"

namespace hexlane::reference {
namespace {

using namespace graph;

size_t moved_inputs(const Node& node) { return is_any_of<Gather>(node.op) ? 1 : node.inputs.size(); }

double filler_of(const Node& node, DataType type) {
  const auto* pad = std::get_if<Pad>(&node.op);
  return pad == nullptr ? 0 : Format{type}.nearest(pad->value);
}

std::span<const double> indices_of(const Node& node, Evaluation& evaluation) {
  return is_any_of<Gather>(node.op) ? std::span(evaluation.stored(1)) : std::span<const double>();
}

Bounds move_bounds(const Graph& graph, const Node& node, Evaluation& evaluation) {
  const Tensor& output = evaluation.output();
  const auto move_side = [&](bool upper) {
    std::vector<std::span<const double>> arrays(moved_inputs(node));
    for (size_t at = 0; at < arrays.size(); ++at)
      arrays[at] = upper ? evaluation.bounds(at).upper() : evaluation.bounds(at).low;
    return move_elements(node.op, graph.inputs_of(node), output.shape, arrays, indices_of(node, evaluation),
                         filler_of(node, output.type));
  };
  if (info(output.type).bits == 64 && evaluation.knows_inputs()) {
    std::vector<std::vector<Whole>> arrays(moved_inputs(node));
    for (size_t at = 0; at < arrays.size(); ++at) arrays[at] = evaluation.wholes(at);
    const std::vector<Whole> moved = move_elements<Whole>(
        node.op, graph.inputs_of(node), output.shape, {arrays.begin(), arrays.end()},
        indices_of(node, evaluation), saturated(filler_of(node, output.type), output.type));
    return Bounds::of(output.type, encode_wholes(output.type, moved), output.elements());
  }
  if (const DataType from = evaluation.tensor(0).type; from != output.type)
    return {decode(output.type, encode(from, evaluation.stored(0)), output.elements())};
  bool is_exact = true;
  for (size_t at = 0; at < moved_inputs(node); ++at) is_exact &= evaluation.bounds(at).high.empty();
  return {move_side(false), is_exact ? std::vector<double>() : move_side(true)};
}

// On the bytes themselves, which is quick, and keeps 64-bit integers whole.
template <typename Element>
Bytes move_constants(const Graph& graph, const Node& node) {
  const Tensor& output = graph.tensors[node.output()];
  const std::vector<const Tensor*> inputs = graph.inputs_of(node);
  std::vector<std::vector<Element>> copies(moved_inputs(node));
  for (size_t at = 0; at < copies.size(); ++at) {
    copies[at].resize(inputs[at]->elements());
    std::memcpy(copies[at].data(), inputs[at]->contents().bytes().data(), inputs[at]->bytes());
  }
  const std::vector<double> indices =
      is_any_of<Gather>(node.op) ? inputs[1]->real_values() : std::vector<double>();
  const Bytes filler = encode(output.type, std::array{filler_of(node, output.type)});
  const std::vector<Element> moved =
      move_elements<Element>(node.op, inputs, output.shape, {copies.begin(), copies.end()}, indices,
                             load_as<Element>(filler.data()));
  Bytes bytes(output.bytes());
  std::memcpy(bytes.data(), moved.data(), bytes.size());
  return bytes;
}

Bounds interpret(const Graph& graph, const Node& node, const Values& inputs, bool gives_nearest) {
  Interruptible::poll();
  Evaluation evaluation(graph, node, inputs, gives_nearest);
  if (only_moves(node.op)) return move_bounds(graph, node, evaluation);
  if (is_any_of<Custom>(node.op)) {
    if (gives_nearest)
      refuse("only its kernel defines it, so the graph cannot be calibrated for --precision");
    const auto count = static_cast<size_t>(evaluation.output().elements());
    return {std::vector(count, -kInfinity), std::vector(count, kInfinity)};
  }
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { evaluate(op, evaluation); }) evaluate(op, evaluation);
      },
      node.op);
  return evaluation.take_result();
}

}  // namespace

Bounds Bounds::of(DataType type, const Bytes& array, int64_t elements) {
  return {.low = decode(type, array, elements),
          .wholes = info(type).bits == 64 ? decode_wholes(type, array, elements) : std::vector<Whole>()};
}

Bounds allowed_results(const Graph& graph, const Node& node, const Values& inputs) {
  return interpret(graph, node, inputs, false);
}

Bounds nearest_results(const Graph& graph, const Node& node, const Values& inputs) {
  return interpret(graph, node, inputs, true);
}

Bytes fold(const Graph& graph, const Node& node) {
  const DataType type = graph.tensors[node.output()].type;
  switch (only_moves(node.op) ? info(type).bits : 0) {
    case 8: return move_constants<uint8_t>(graph, node);
    case 16: return move_constants<uint16_t>(graph, node);
    case 32: return move_constants<uint32_t>(graph, node);
    case 64: return move_constants<uint64_t>(graph, node);
    default: break;
  }
  const Bounds result = nearest_results(graph, node, {});
  return result.wholes.empty() ? encode(type, result.low) : encode_wholes(type, result.wholes);
}

}  // namespace hexlane::reference

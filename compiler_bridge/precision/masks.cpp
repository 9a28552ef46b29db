#include "compiler_bridge/precision/masks.h"

#include <cmath>
#include <ranges>

#include "compiler_bridge/precision/float_parts.h"

namespace hexlane::precision {
namespace {

using namespace graph;

constexpr double kMildestMask = -100;  // That of shifted windows in vision transformers.
constexpr double kNoFloor = -kInfinity;

// A mask that the calibration input did not use still shows in the constant that it is made from.
std::vector<bool> find_masked(const Graph& graph, const Calibration& seen) {
  std::vector<bool> masked(graph.tensors.size());
  for (size_t id = 0; id < masked.size(); ++id) {
    // Without the activations to go by, a large positive constant may be a mask that is yet to be negated.
    masked[id] = seen.decides_nothing
                     ? !seen.from_constants[id] && -seen.ranges[id].magnitude() <= kMildestMask
                     : seen.ranges[id].low <= kMildestMask;
  }
  for (const Node& node : graph.nodes) {
    if ((only_moves(node.op) || is_element_wise(node.op)) &&
        std::ranges::any_of(node.inputs, [&](TensorId id) { return masked[id]; })) {
      masked[node.output()] = true;
    }
  }
  return masked;
}

double softmax_floor(const Softmax& op, const Tensor& result, double lowest_peak, DataType type) {
  if (op.takes_log || std::isinf(lowest_peak)) return kNoFloor;
  // A whole row at the floor then weighs less than half a step.
  const double ratio = std::ldexp(static_cast<double>(result.shape[op.axis]), info(type).bits + 1);
  return lowest_peak - std::log(ratio) / op.beta;
}

// Below what value an input is sure to put the result below `floor`, or to have no say in it.
double binary_floor(const Binary& op, size_t input, const Range& other, double floor) {
  const bool is_scale = other.low == other.high && other.low > 0;
  switch (op.kind) {
    case Binary::Kind::kAdd: return floor - std::max(other.high, 0.0);
    case Binary::Kind::kSubtract: return input == 0 ? floor + std::min(other.low, 0.0) : kNoFloor;
    case Binary::Kind::kMultiply: return is_scale ? floor / other.low : kNoFloor;
    case Binary::Kind::kDivide: return is_scale && input == 0 ? floor * other.low : kNoFloor;
    case Binary::Kind::kMinimum:
    case Binary::Kind::kMaximum: return floor;
    default: return kNoFloor;
  }
}

}  // namespace

std::vector<std::optional<double>> find_mask_floors(const Graph& graph, const Calibration& seen,
                                                    DataType type) {
  std::vector<double> floors(graph.tensors.size(), kInfinity);
  for (const TensorId output : graph.outputs) floors[output] = kNoFloor;
  const auto input_floor = [&](const Node& node, size_t input) {
    const TensorId result = node.output();
    if (const auto* softmax = std::get_if<Softmax>(&node.op))
      return softmax_floor(*softmax, graph.tensors[result], seen.lowest_peaks[result], type);
    if (!graph.tensors[result].format().is_float()) return kNoFloor;
    if (const auto* binary = std::get_if<Binary>(&node.op)) {
      const TensorId other = node.inputs[1 - input];
      if (!graph.tensors[other].format().is_float()) return kNoFloor;
      return binary_floor(*binary, input, seen.ranges[other], floors[result]);
    }
    return only_moves(node.op) || only_converts(node.op) || is_any_of<Select>(node.op) ? floors[result]
                                                                                       : kNoFloor;
  };
  for (const Node& node : std::views::reverse(graph.nodes)) {
    for (size_t input = 0; input < node.inputs.size(); ++input)
      floors[node.inputs[input]] = std::min(floors[node.inputs[input]], input_floor(node, input));
  }
  const std::vector<bool> masked = find_masked(graph, seen);
  std::vector<std::optional<double>> found(floors.size());
  for (size_t id = 0; id < floors.size(); ++id) {
    if (masked[id] && std::isfinite(floors[id])) found[id] = floors[id];
  }
  return found;
}

}  // namespace hexlane::precision

#include <cmath>

#include "compiler_bridge/passes/producers.h"
#include "compiler_bridge/passes/tidy_exports.h"
#include "isa/program/reach.h"

namespace hexlane::passes {
namespace {

using namespace graph;

// Scaled by no more than this, weights of up to 64 stay within fp16.
constexpr double kGreatestHarmlessFactor = 1024;

// x * factors + addends. Each is empty, one number, or one for each index of `axis`.
struct Affine {
  TensorId x;
  std::optional<int64_t> axis;
  std::vector<double> factors;
  std::vector<double> addends;
};

std::optional<Affine> as_affine(const Graph& graph, const Node& node) {
  const Tensor& result = graph.tensors[node.output()];
  const auto values = [&](size_t input) {
    return input < node.inputs.size() ? graph.tensors[node.inputs[input]].real_values()
                                      : std::vector<double>{};
  };
  if (is_any_of<ScaleShift>(node.op)) return Affine{node.inputs[0], result.rank() - 1, values(1), values(2)};
  const bool adds = is_of_kind<Binary>(node, Binary::Kind::kAdd);
  if (!adds && !is_of_kind<Binary>(node, Binary::Kind::kMultiply)) return std::nullopt;
  const size_t side = graph.tensors[node.inputs[0]].data ? 0 : 1;
  const Tensor& constant = graph.tensors[node.inputs[side]];
  Affine affine{node.inputs[1 - side]};
  if (!constant.data || graph.tensors[affine.x].shape != result.shape) return std::nullopt;
  if (constant.elements() > 1) {
    const Shape shape = with_rank(constant.shape, result.shape.size());
    affine.axis = std::ranges::find(shape, constant.elements()) - shape.begin();
    if (affine.axis == result.rank()) return std::nullopt;
  }
  (adds ? affine.addends : affine.factors) = values(side);
  return affine;
}

// The convolution whose channels, after transposes and reshapes, nothing but `affine` reads.
Node* convolution_behind(const Graph& graph, const Producers& producers, const std::vector<int>& uses,
                         const Affine& affine) {
  const Tensor& x = graph.tensors[affine.x];
  const int64_t channels = affine.axis ? x.shape[*affine.axis] : 1;
  int64_t stride = affine.axis ? dense_strides(x.shape)[*affine.axis] : 1;
  for (Node* node = producers.of(affine.x); node != nullptr; node = producers.of(node->inputs[0])) {
    const Tensor& result = graph.tensors[node->output()];
    if (uses[node->output()] != 1 || !result.format().is_float()) return nullptr;
    if (is_any_of<Convolution>(node->op))
      return channels == 1 || (stride == 1 && channels == result.shape.back()) ? node : nullptr;
    if (!is_view(node->op)) return nullptr;
    const auto* transpose = std::get_if<Transpose>(&node->op);
    if (transpose == nullptr || channels == 1) continue;
    const Shape strides = dense_strides(result.shape);
    int64_t axis = 0;
    while (axis < result.rank() && (strides[axis] != stride || result.shape[axis] != channels)) ++axis;
    if (axis == result.rank()) return nullptr;
    stride = dense_strides(graph.tensors[node->inputs[0]].shape)[transpose->order[axis]];
  }
  return nullptr;
}

std::vector<double> transformed_values(const Tensor& tensor, const std::vector<double>& factors,
                                       const std::vector<double>& addends) {
  std::vector<double> values = tensor.real_values();
  for (size_t at = 0; at < values.size(); ++at) {
    if (!factors.empty()) values[at] *= factors[at % factors.size()];
    if (!addends.empty()) values[at] += addends[at % addends.size()];
  }
  return values;
}

bool are_within(const std::vector<double>& values, double size) {
  return std::ranges::all_of(values, [&](double value) { return std::abs(value) <= size; });
}

// Nothing if a value would no longer fit fp16.
std::optional<Tensor> transformed(const Tensor& tensor, const std::vector<double>& factors,
                                  const std::vector<double>& addends) {
  const std::vector<double> values = transformed_values(tensor, factors, addends);
  if (!are_within(values, kLargestHalf)) return std::nullopt;
  const Format format = tensor.format().is_float() ? tensor.format() : Format{DataType::kF32};
  return Tensor::holding(tensor.name, format, tensor.shape, values);
}

// Large fp32 weights are not read for this. If they do leave fp16, the choice of precision sees to that.
std::optional<Tensor> scaled_weights(Tensor weights, const std::vector<double>& factors) {
  const int depth = weights.contents().depth();
  if (!weights.is_bulky() || weights.type != DataType::kF32 || depth >= kMostDeferredSteps ||
      !are_within(factors, kGreatestHarmlessFactor))
    return transformed(weights, factors, {});
  weights.data = Blob::deferred(
      weights.bytes(), [=] { return encode(weights.type, transformed_values(weights, factors, {})); },
      depth + 1);
  return weights;
}

bool fold(Graph& graph, Node& convolution, const Affine& affine) {
  const OutputStage& stage = std::get<Convolution>(convolution.op).stage;
  const Tensor& weights = graph.tensors[convolution.inputs[1]];
  const bool scales = !affine.factors.empty();
  if (!weights.data || (scales && !weights.format().is_float())) return false;
  if (stage.lowest > -kInfinity || stage.highest < kInfinity) return false;

  const bool has_bias = convolution.inputs.size() > 2;
  const std::vector<double> zeros(weights.shape.back());
  const Tensor bias =
      has_bias ? graph.tensors[convolution.inputs[2]]
               : Tensor::holding(weights.name + " bias", {DataType::kF32}, {std::ssize(zeros)}, zeros);
  std::optional<Tensor> new_bias = transformed(bias, affine.factors, affine.addends);
  std::optional<Tensor> new_weights = scales ? scaled_weights(weights, affine.factors) : std::nullopt;
  if (!new_bias || (scales && !new_weights)) return false;
  if (new_weights) convolution.inputs[1] = graph.add(std::move(*new_weights));
  if (has_bias || !affine.addends.empty()) {
    convolution.inputs.resize(3);
    convolution.inputs[2] = graph.add(std::move(*new_bias));
  }
  return true;
}

}  // namespace

void fold_into_weights(Graph& graph) {
  const Producers producers(graph);
  const std::vector<int> uses = graph.use_counts();
  for (Node& node : graph.nodes) {
    const std::optional<Affine> affine = as_affine(graph, node);
    if (!affine || graph.tensors[affine->x].format() != graph.tensors[node.output()].format()) continue;
    Node* convolution = convolution_behind(graph, producers, uses, *affine);
    if (convolution == nullptr || !fold(graph, *convolution, *affine)) continue;
    take_sources(*convolution, node);
    node.op = Reshape{};
    node.inputs = {affine->x};
  }
  drop_unused(graph);
}

}  // namespace hexlane::passes

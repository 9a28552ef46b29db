#include "compiler_bridge/precision/calibration.h"

#include "compiler_bridge/precision/float_parts.h"
#include "compiler_bridge/reference/convolution_sums.h"
#include "compiler_bridge/reference/interpreter.h"
#include "isa/support/error.h"

namespace hexlane::precision {
namespace {

using namespace graph;

constexpr double kMaskedPeak = -5000;  // Half of the mildest mask that hides whole rows, BERT's.

double lowest_peak(const std::vector<double>& values, const Shape& shape, int64_t axis) {
  const Shape sizes = around_axes(shape, axis, axis + 1);
  double lowest = kInfinity;
  for (int64_t row = 0; row < sizes[0] * sizes[2]; ++row) {
    const int64_t first = row / sizes[2] * sizes[1] * sizes[2] + row % sizes[2];
    double peak = -kInfinity;
    for (int64_t at = 0; at < sizes[1]; ++at) peak = std::max(peak, values[first + at * sizes[2]]);
    if (peak > kMaskedPeak) lowest = std::min(lowest, peak);
  }
  return lowest;
}

class Calibrator {
 public:
  explicit Calibrator(const Graph& graph)
      : graph_(graph),
        uses_left_(graph.use_counts()),
        values_(graph.tensors.size()),
        seen_{std::vector<Range>(graph.tensors.size()), std::vector(graph.tensors.size(), kInfinity)} {}

  Calibration run(const std::vector<Bytes>& inputs) {
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      const Tensor& tensor = graph_.tensors[graph_.inputs[index]];
      record(graph_.inputs[index], {decode(tensor.type, inputs.at(index), tensor.elements())});
    }
    for (const Node& node : graph_.nodes) at_place(node.describe(), [&] { interpret(node); });
    return std::move(seen_);
  }

 private:
  void record(TensorId id, reference::Bounds values) {
    if (graph_.tensors[id].format().is_float()) seen_.ranges[id] = range_of(values.low);
    values_[id] = std::move(values);
  }

  // Convolutions are most of the work, and a range needs no more exact sums than the float graph's own.
  reference::Bounds results_of(const Node& node, const reference::Values& inputs) const {
    const auto* convolution = std::get_if<Convolution>(&node.op);
    const std::vector<const Tensor*> operands = graph_.inputs_of(node);
    const Tensor& output = graph_.tensors[node.output()];
    const auto is_fp32 = [](const Tensor* tensor) { return tensor->type == DataType::kF32; };
    if (convolution == nullptr || !is_fp32(&output) || !std::ranges::all_of(operands, is_fp32) ||
        inputs[0] == nullptr || std::count(inputs.begin(), inputs.end(), nullptr) + 1 < std::ssize(inputs))
      return reference::nearest_results(graph_, node, inputs);
    std::vector<double> sums =
        reference::float_sums_of(*convolution, {operands[0]->shape, inputs[0]->low},
                                 {operands[1]->shape, operands[1]->real_values()}, output.shape);
    const size_t columns = output.shape.back();
    const std::vector<double> bias =
        operands.size() > 2 ? operands[2]->real_values() : std::vector<double>(columns);
    for (size_t row = 0; row < sums.size(); row += columns) {
      for (size_t column = 0; column < columns; ++column) {
        sums[row + column] = static_cast<float>(std::clamp(
            sums[row + column] + bias[column], convolution->stage.lowest, convolution->stage.highest));
      }
    }
    return {std::move(sums)};
  }

  void interpret(const Node& node) {
    reference::Values inputs(node.inputs.size());
    for (size_t input = 0; input < inputs.size(); ++input) {
      const TensorId id = node.inputs[input];
      const Tensor& tensor = graph_.tensors[id];
      if (!tensor.is_constant) {
        inputs[input] = &values_[id];
      } else if (tensor.format().is_float() && !is_weights(graph_, node, input)) {
        seen_.ranges[id] = range_of(tensor.real_values());
      }
    }
    record(node.output(), results_of(node, inputs));
    if (const auto* softmax = std::get_if<Softmax>(&node.op); softmax != nullptr && inputs[0] != nullptr) {
      seen_.lowest_peaks[node.output()] =
          lowest_peak(inputs[0]->low, graph_.tensors[node.output()].shape, softmax->axis);
    }
    for (const TensorId input : node.inputs) {
      if (--uses_left_[input] == 0) values_[input] = reference::Bounds{};
    }
  }

  const Graph& graph_;
  std::vector<int> uses_left_;
  std::vector<reference::Bounds> values_;
  Calibration seen_;
};

}  // namespace

Calibration calibrate(const Graph& graph, const std::vector<Bytes>& inputs) {
  return Calibrator(graph).run(inputs);
}

}  // namespace hexlane::precision

#include "compiler_bridge/precision/calibration.h"

#include "compiler_bridge/precision/float_parts.h"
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
    record(node.output(), reference::nearest_results(graph_, node, inputs));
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

#include "compiler_bridge/precision/precision.h"

#include <cmath>

#include "compiler_bridge/precision/quantised_scheme.h"
#include "isa/support/error.h"

namespace hexlane {
namespace {

using namespace graph;
using namespace precision;

constexpr Format kHalf{DataType::kF16};
constexpr double kLeastNormalHalf = 0x1p-14;

class HalfScheme : public Scheme {
 public:
  HalfScheme(const Graph& graph, const FloatParts& parts) : graph_(graph), parts_(parts) {}

  std::optional<Format> activation(TensorId id) const override {
    return parts_.narrows(id) ? std::optional(kHalf) : std::nullopt;
  }

  Format operand(const Node&, size_t) const override { return kHalf; }

  // A single factor may lie outside fp16 although both what it scales and the result are within it.
  Format constant(const Node& node, size_t input) const override {
    const Tensor& tensor = graph_.tensors[node.inputs[input]];
    const bool scales = is_of_kind<Binary>(node.op, Binary::Kind::kMultiply) ||
                        is_of_kind<Binary>(node.op, Binary::Kind::kDivide);
    if (!scales || tensor.elements() > 1) return kHalf;
    const double value = tensor.real_values()[0];
    const bool is_outside = std::abs(value) < kLeastNormalHalf || std::abs(value) > kLargestHalf;
    return is_outside && value > -kHugeValue ? tensor.format() : kHalf;
  }

 private:
  const Graph& graph_;
  const FloatParts& parts_;
};

bool has_blocks(const Tensor& tensor) { return tensor.blocks.has_value(); }

std::string first_and_others(const std::vector<std::string>& names) {
  return fmt::format("'{}'{}", names[0],
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

void note_wide_parts(const FloatParts& parts, std::vector<std::string>& assumptions) {
  if (parts.has(Fate::kInteger)) {
    assumptions.emplace_back(
        "Floats that are cast from or to wide integers keep their type, up to where they meet a product or "
        "another activation; from there on they are rounded like the rest.");
  }
  if (parts.has(Fate::kSquares)) assumptions.emplace_back("Sums of squares keep their float type.");
}

Graph in_halves(const Graph& source, const FloatParts& parts) {
  auto [graph, saturated] = narrow(source, HalfScheme(source, parts));
  graph.assumptions.emplace_back(
      "The graph's fp32 arithmetic runs in fp16; --precision fp32 keeps it as it is.");
  if (!saturated.empty()) {
    graph.assumptions.push_back(fmt::format("Constants beyond fp16 saturate at {}, in {}.", kLargestHalf,
                                            first_and_others(saturated)));
  }
  return std::move(graph);
}

Graph quantised(const Graph& source, const FloatParts& parts, Precision precision, int64_t weight_block,
                const CalibrationData& data) {
  const QuantisedScheme scheme(source, parts, calibrate(source, data.inputs), precision, weight_block);
  Graph graph = narrow(source, scheme).graph;
  graph.assumptions.push_back(fmt::format(
      "The graph's float arithmetic is quantised to {}: {}.", name_of(precision),
      describe_formats(precision, std::ranges::any_of(graph.tensors, has_blocks) ? weight_block : 0)));
  graph.assumptions.push_back(fmt::format(
      "Activation ranges are calibrated on one run, on {}; values outside them saturate.", data.origin));
  if (weight_block > 0 && std::ranges::none_of(graph.tensors, has_blocks)) {
    graph.assumptions.push_back(fmt::format(
        "--weight-block changes nothing: no fully connected layer is deeper than {}.", weight_block));
  }
  if (scheme.has_masks()) {
    graph.assumptions.emplace_back(
        "Masks and other very low scores on their way to a softmax saturate where they no longer change it.");
  }
  if (const std::vector<std::string> names = scheme.unbounded(); !names.empty()) {
    graph.assumptions.push_back(
        fmt::format("Tensors with values too large to quantise, or not finite, stay float: {}.",
                    first_and_others(names)));
  }
  return graph;
}

bool computes_in(const Graph& graph, DataType type) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return !only_moves(node.op) && !only_converts(node.op) &&
           (graph.tensors[node.output()].type == type || graph.tensors[node.inputs[0]].type == type);
  });
}

}  // namespace

void apply_precision(Graph& graph, const PrecisionOptions& options, const CalibrationInputs& inputs) {
  const Precision precision = options.precision.value_or(Precision::kFp16);
  check_weight_block(precision, options.weight_block);
  const FloatParts parts = find_float_parts(graph, quantises(precision));
  const bool has_work = parts.has(Fate::kNarrowed);
  if (quantises(precision)) {
    if (!has_work) {
      refuse(
          "--precision {} quantises float arithmetic, and this graph has none to convert; leave it out to "
          "run "
          "the graph in its own types",
          name_of(precision));
    }
    graph = quantised(graph, parts, precision, options.weight_block, inputs());
  } else if (precision == Precision::kFp16 && has_work) {
    graph = in_halves(graph, parts);
  } else if (precision == Precision::kFp32 && computes_in(graph, DataType::kF32)) {
    graph.assumptions.emplace_back(kFp32Assumption);
  } else if (options.precision && !computes_in(graph, activation_type(precision))) {
    graph.assumptions.push_back(fmt::format(
        "--precision {} changes nothing: the graph has no fp32 arithmetic to convert.", name_of(precision)));
  }
  if (precision != Precision::kFp32) note_wide_parts(parts, graph.assumptions);
}

}  // namespace hexlane

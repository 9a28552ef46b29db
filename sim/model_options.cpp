#include "sim/model_options.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler_bridge/passes/input_limits.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/tensors/tensor_files.h"

namespace hexlane::sim {
namespace {

std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& arguments) {
  std::map<std::string, Shape> shapes;
  for (const std::string& argument : arguments) {
    at_place("--shape " + argument, [&] {
      const size_t equals = argument.rfind('=');
      Shape shape;
      for (const std::string_view size : split(std::string_view(argument).substr(equals + 1), 'x'))
        shape.push_back(parse_integer(size).value_or(0));
      if (equals == std::string::npos || std::ranges::min(shape) < 1)
        refuse("expected a name and sizes, as in image=1x3x8x8");
      check_shape(shape);
      if (!shapes.emplace(argument.substr(0, equals), shape).second) refuse("that input already has a shape");
    });
  }
  return shapes;
}

std::vector<DramRegion> as_regions(const std::vector<graph::Tensor>& inputs) {
  std::vector<DramRegion> regions(inputs.size());
  std::ranges::transform(inputs, regions.begin(), [](const graph::Tensor& input) {
    DramRegion region{DramRegion::Kind::kInput, input.name, 0, input.bytes(), input.type, input.shape,
                      input.format().encoding};
    region.alias = input.alias;
    return region;
  });
  return regions;
}

std::vector<const DramRegion*> pointers_to(const std::vector<DramRegion>& regions) {
  std::vector<const DramRegion*> pointers(regions.size());
  std::ranges::transform(regions, pointers.begin(), [](const DramRegion& region) { return &region; });
  return pointers;
}

std::vector<DramRegion> input_regions(const graph::Graph& graph) {
  std::vector<graph::Tensor> inputs(graph.inputs.size());
  std::ranges::transform(graph.inputs, inputs.begin(), [&](graph::TensorId id) { return graph.tensors[id]; });
  return as_regions(inputs);
}

std::vector<Bytes> calibration_inputs(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<DramRegion> regions = input_regions(graph);
  passes::limit_inputs(graph, regions);
  return gather_inputs(pointers_to(regions), options.inputs, kCalibrationSeed, true).contents;
}

std::string input_origin(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<std::string> parts = options.inputs.arguments;
  if (parts.size() < graph.inputs.size())
    parts.push_back(fmt::format("random input from seed {}", kCalibrationSeed));
  return join(parts, " and ");
}

}  // namespace

Precision parse_precision(const std::string& name) {
  const auto* found = std::ranges::find(kPrecisionNames, name);
  if (found == kPrecisionNames.end()) {
    refuse("'{}' is not a precision; there are {}", name,
           join({kPrecisionNames.begin(), kPrecisionNames.end()}, ", "));
  }
  return static_cast<Precision>(found - kPrecisionNames.begin());
}

ModelOptions model_options_from(const Json& json) {
  const auto texts = [&](const char* key) { return json.value(key, std::vector<std::string>()); };
  ModelOptions options{.model = json.value("model", ""),
                       .shapes = texts("shapes"),
                       .inputs = {texts("inputs")},
                       .precision = {.weight_block = json.value("weight_block", int64_t{0})},
                       .seed = json.value("seed", uint64_t{0}),
                       .op_packages = texts("op_packages"),
                       .layer = json.value("layer", ""),
                       .without = texts("without"),
                       .signature = json.value("signature", ""),
                       .iterations = json.value("iterations", int64_t{1})};
  if (json.contains("weights")) options.weights = json["weights"].get<std::string>();
  if (json.contains("precision")) options.precision.precision = parse_precision(json["precision"]);
  if (options.iterations < 1) refuse("iterations must be 1 or more, not {}", options.iterations);
  if (options.precision.weight_block < 0 || options.precision.weight_block > kMaxElements)
    refuse("weight_block must be from 1 to {}, not {}", kMaxElements, options.precision.weight_block);
  return options;
}

ImportOptions import_options(const ModelOptions& options) {
  const auto given_input = [&](const std::vector<graph::Tensor>& inputs,
                               size_t index) -> std::optional<Bytes> {
    const std::vector<DramRegion> regions = as_regions(inputs);
    const auto files = match_files(pointers_to(regions), options.inputs.arguments, "--input");
    return files.contains(index) ? std::optional(read_tensor(regions[index], files.at(index), options.inputs))
                                 : std::nullopt;
  };
  ImportOptions importing{options.weights, parse_shapes(options.shapes), options.precision, given_input};
  importing.signature = options.signature;
  for (const std::string& package : options.op_packages) importing.packages.load(package);
  return importing;
}

void check_shapes(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<std::string> names;
  std::vector<Shape> shapes;
  for (const auto naming : {&graph::Tensor::name, &graph::Tensor::alias}) {
    for (const graph::TensorId id : graph.inputs) {
      if ((graph.tensors[id].*naming).empty()) continue;
      names.push_back(graph.tensors[id].*naming);
      shapes.push_back(graph.tensors[id].shape);
    }
  }
  for (const auto& [name, shape] : parse_shapes(options.shapes)) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      refuse("--shape: {} has no input '{}'{}", options.model, name, did_you_mean(name, names));
    if (const Shape& fixed = shapes[found - names.begin()]; fixed != shape)
      refuse("--shape: input '{}' of {} is fixed as {}", name, options.model, to_string(fixed));
  }
}

std::vector<graph::TensorId> random_inputs(const graph::Graph& graph, const ModelOptions& options) {
  const std::vector<DramRegion> regions = input_regions(graph);
  const auto files = match_files(pointers_to(regions), options.inputs.arguments, "--input");
  std::vector<graph::TensorId> random;
  for (size_t index = 0; index < regions.size(); ++index) {
    if (!files.contains(index)) random.push_back(graph.inputs[index]);
  }
  return random;
}

CalibrationData calibration_data(const graph::Graph& graph, const ModelOptions& options) {
  return {calibration_inputs(graph, options), input_origin(graph, options)};
}

}  // namespace hexlane::sim

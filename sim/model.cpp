#include "sim/model.h"

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "compiler_bridge/passes/input_limits.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/workloads/builtin.h"
#include "isa/assembly/assembler.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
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

// Catches a --shape that no importer took up.
void check_shapes(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<std::string> names(graph.inputs.size());
  std::ranges::transform(graph.inputs, names.begin(),
                         [&](graph::TensorId id) { return graph.tensors[id].name; });
  for (const auto& [name, shape] : parse_shapes(options.shapes)) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      refuse("--shape: {} has no input '{}'{}", options.model, name, did_you_mean(name, names));
    if (const Shape& fixed = graph.tensors[graph.inputs[found - names.begin()]].shape; fixed != shape)
      refuse("--shape: input '{}' of {} is fixed as {}", name, options.model, to_string(fixed));
  }
}

std::vector<DramRegion> as_regions(const std::vector<graph::Tensor>& inputs) {
  std::vector<DramRegion> regions(inputs.size());
  std::ranges::transform(inputs, regions.begin(), [](const graph::Tensor& input) -> DramRegion {
    return {DramRegion::Kind::kInput, input.name, 0, input.bytes(), input.type, input.shape,
            input.format().encoding};
  });
  return regions;
}

std::vector<const DramRegion*> pointers_to(const std::vector<DramRegion>& regions) {
  std::vector<const DramRegion*> pointers(regions.size());
  std::ranges::transform(regions, pointers.begin(), [](const DramRegion& region) { return &region; });
  return pointers;
}

ImportOptions import_options(const ModelOptions& options) {
  const auto given_input = [&](const std::vector<graph::Tensor>& inputs,
                               size_t index) -> std::optional<Bytes> {
    const std::vector<DramRegion> regions = as_regions(inputs);
    const auto files = match_files(pointers_to(regions), options.inputs, "--input");
    return files.contains(index) ? std::optional(read_tensor(regions[index], files.at(index))) : std::nullopt;
  };
  return {options.weights, parse_shapes(options.shapes), options.precision, given_input};
}

std::vector<Bytes> calibration_inputs(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<graph::Tensor> inputs(graph.inputs.size());
  std::ranges::transform(graph.inputs, inputs.begin(), [&](graph::TensorId id) { return graph.tensors[id]; });
  std::vector<DramRegion> regions = as_regions(inputs);
  passes::limit_inputs(graph, regions);
  return gather_inputs(pointers_to(regions), options.inputs, options.seed, true).contents;
}

std::string input_origin(const graph::Graph& graph, const ModelOptions& options) {
  std::vector<std::string> parts = options.inputs;
  if (parts.size() < graph.inputs.size())
    parts.push_back(fmt::format("random input from seed {}", options.seed));
  return join(parts, " and ");
}

Source read_source(const ModelOptions& options, const Machine& machine) {
  const std::string& path = options.model;
  const ImportOptions importing = import_options(options);
  if (path.starts_with(workloads::kBuiltinPrefix)) return import_builtin(path, importing);
  const std::string extension = std::filesystem::path(path).extension().string();
  const Bytes file = read_file(path);
  if (file.empty()) refuse("{}: the file is empty", path);
  if (is_program_file(file) || extension == ".hlx")
    return at_place(path, [&] { return parse_program(file); });
  if (auto imported = import_binary_graph(path, file, importing)) return std::move(*imported);
  const std::string text = decode_text(file, path);
  if (extension == ".s" || extension == ".S") return assemble(text, path, machine);
  if (auto imported = import_text_graph(path, text, importing)) return std::move(*imported);
  if (text.find('\0') == std::string::npos && text.find("halt") != std::string::npos)
    return assemble(text, path, machine);
  refuse(
      "{}: the format is not one that hexlane reads: ONNX, TFLite, a QNN .cpp or _net.json, a layer list, a "
      "program (.hlx) or assembly (.s)",
      path);
}

}  // namespace

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Source read_model(const ModelOptions& options, const Machine& machine) {
  Source source = read_source(options, machine);
  if (options.precision.weight_block != 0 &&
      options.precision.precision.value_or(Precision::kW4A16) != Precision::kW4A16)
    refuse("--weight-block applies only to --precision w4a16");
  if (const auto* imported = std::get_if<ImportedGraph>(&source)) {
    if (imported->problems.empty()) check_shapes(imported->graph, options);
  } else if (options.weights) {
    refuse("{}: a program has its own constants, so --weights does not apply", options.model);
  } else if (!options.shapes.empty() || options.precision.precision || options.precision.weight_block != 0) {
    refuse("{}: a program is already compiled, so --shape and --precision do not apply", options.model);
  }
  return source;
}

Model load_model(const ModelOptions& options, const Machine& machine) {
  const double start = cpu_seconds();
  Source source = read_model(options, machine);
  Model model{options.model};
  if (auto* imported = std::get_if<ImportedGraph>(&source)) {
    graph::refuse_problems(imported->problems);
    passes::invent_weights(imported->graph, options.seed);
    if (!options.model.starts_with(workloads::kBuiltinPrefix)) {
      at_place(options.model, [&] {
        apply_precision(imported->graph, options.precision, [&] {
          return CalibrationData{calibration_inputs(imported->graph, options),
                                 input_origin(imported->graph, options)};
        });
      });
    }
    model.compilation = compile(imported->graph, machine);
    model.graph = std::move(imported->graph);
  } else {
    model.compilation.program = std::move(std::get<Program>(source));
  }
  model.compile_seconds = cpu_seconds() - start;
  return model;
}

}  // namespace hexlane::sim

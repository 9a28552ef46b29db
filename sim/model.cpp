#include "sim/model.h"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "compiler_bridge/import/executorch/pte.h"
#include "compiler_bridge/import/formats/formats.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/precision/watches.h"
#include "isa/support/error.h"
#include "isa/support/files.h"

namespace hexlane::sim {
namespace {

constexpr size_t kSignatureBytes = 16;

Source read_source(const ModelOptions& options, const Machine& machine) {
  return import_model(options.model, options.contents, import_options(options), machine);
}

void check_options(const Source& source, const ModelOptions& options) {
  if (options.iterations > 1 && !options.layer.empty())
    refuse("--layer cannot go with --iterations: a layer by itself may overwrite what it would read again");
  if (options.precision.weight_block != 0 &&
      options.precision.precision.value_or(Precision::kW4A16) != Precision::kW4A16)
    refuse("--weight-block applies only to --precision w4a16");
  const auto* imported = std::get_if<ImportedGraph>(&source);
  if (!options.signature.empty() && (imported == nullptr || imported->signatures.empty()))
    refuse("{}: it has no signatures to choose from, so --signature does not apply", options.model);
  if (imported != nullptr) {
    if (imported->problems.empty()) check_shapes(imported->graph, options);
  } else if (!options.layer.empty()) {
    refuse("{}: a program's layers cannot be taken apart, so --layer needs the graph", options.model);
  } else if (!options.without.empty()) {
    refuse("{}: a program is already compiled, so --without does not apply", options.model);
  } else if (options.weights) {
    refuse("{}: a program has its own constants, so --weights does not apply", options.model);
  } else if (!options.shapes.empty() || options.precision.precision || options.precision.weight_block != 0) {
    refuse("{}: a program is already compiled, so --shape and --precision do not apply", options.model);
  }
}

Conversion settle_precision(graph::Graph& graph, bool keeps_types, std::vector<graph::TensorId> invented,
                            const ModelOptions& options) {
  if (!keeps_types || options.precision.precision || options.precision.weight_block != 0) {
    return apply_precision(graph, options.precision,
                           {[&] { return calibration_data(graph, options); }, random_inputs(graph, options),
                            std::move(invented)});
  }
  const auto multiplies_fp32 = [&](const graph::Node& node) {
    return graph::count_macs(graph, node) > 0 && graph.tensors[node.inputs[0]].type == DataType::kF32;
  };
  if (std::ranges::any_of(graph.nodes, multiplies_fp32)) {
    graph.assumptions.emplace_back(
        "The graph's fp32 products stay fp32, on the vector lanes; --precision fp16 moves them to the matrix "
        "unit.");
  }
  return {};
}

Model finish_loading(Source source, const ModelOptions& options, const Machine& machine, double start) {
  check_options(source, options);
  Model model{options.model};
  if (auto* imported = std::get_if<ImportedGraph>(&source)) {
    graph::refuse_problems(imported->problems);
    const bool is_converted = imported->floats != ImportedGraph::Floats::kMadeInPrecision;
    const bool is_calibrated =
        is_converted && quantises(options.precision.precision.value_or(Precision::kFp16));
    const std::vector<graph::TensorId> invented =
        passes::invent_weights(imported->graph, is_calibrated ? kCalibrationSeed : options.seed);
    model.source = imported->graph;
    model.has_invented_weights = !invented.empty();
    model.is_fp16_stated = options.precision.precision == Precision::kFp16;
    if (is_converted) {
      model.conversion = at_place(options.model, [&] {
        return settle_precision(imported->graph, imported->floats == ImportedGraph::Floats::kAsDeclared,
                                invented, options);
      });
    }
    model.compilation =
        compile(imported->graph, machine,
                {options.layer, Optimisations::without(options.without), options.iterations > 1});
    precision::record_conversion(model.conversion, imported->graph, model.compilation);
    if (model.has_invented_weights) model.compilation.program.guards.clear();  // No result is right then.
    model.graph = std::move(imported->graph);
  } else {
    model.compilation.program = std::move(std::get<Program>(source));
  }
  model.compile_seconds = cpu_seconds() - start;
  return model;
}

}  // namespace

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Source read_model(const ModelOptions& options, const Machine& machine) {
  Source source = read_source(options, machine);
  check_options(source, options);
  return source;
}

Machine machine_for(const ModelOptions& options, const std::optional<std::string>& config,
                    std::vector<std::string> overrides) {
  if (config) return load_machine(*config, overrides);
  Bytes start(kSignatureBytes);
  if (std::error_code error; !options.contents && std::filesystem::is_regular_file(options.model, error))
    std::ifstream(options.model).read(reinterpret_cast<char*>(start.data()), std::ssize(start));
  if (!executorch::looks_like_pte(options.contents ? *options.contents : start))
    return load_machine("base", overrides);
  const Bytes file = options.contents ? *options.contents : read_file(options.model);
  const auto spec = at_place(options.model, [&] { return executorch::read_compile_spec(file); });
  overrides.insert(overrides.begin(), spec.overrides.begin(), spec.overrides.end());
  return load_machine(spec.config, overrides);
}

Model load_model(const ModelOptions& options, const Machine& machine) {
  const double start = cpu_seconds();
  return finish_loading(read_source(options, machine), options, machine, start);
}

Model compile_graph(ImportedGraph imported, const ModelOptions& options, const Machine& machine) {
  return finish_loading(std::move(imported), options, machine, cpu_seconds());
}

}  // namespace hexlane::sim

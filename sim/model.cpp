#include "sim/model.h"

#include <ctime>
#include <filesystem>

#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/workloads/builtin.h"
#include "isa/assembly/assembler.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"
#include "isa/support/files.h"

namespace hexlane::sim {
namespace {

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
        apply_precision(imported->graph, options.precision,
                        [&] { return calibration_data(imported->graph, options); });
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

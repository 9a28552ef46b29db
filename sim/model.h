#pragma once

#include <optional>
#include <string>

#include "compiler_bridge/compile.h"
#include "sim/model_options.h"

namespace hexlane::sim {

// What a model turned out to be: a graph that is still to be compiled, or a finished program.
using Source = std::variant<ImportedGraph, Program>;
Source read_model(const ModelOptions& options, const Machine& machine);

struct Model {
  std::string name;
  std::optional<graph::Graph> graph;  // In the number formats of the run.
  Compilation compilation;            // Without a graph, only the program.
  double compile_seconds = 0;
  std::optional<graph::Graph> source;  // In its own number formats.
  Conversion conversion;
  bool has_invented_weights = false;
  bool is_fp16_stated = false;

  const Program& program() const { return compilation.program; }
};

// With no config, it is the one that a .pte was lowered for, or else base.
Machine machine_for(const ModelOptions& options, const std::optional<std::string>& config,
                    std::vector<std::string> overrides);

// Reads a model and, if it is a graph, compiles it.
Model load_model(const ModelOptions& options, const Machine& machine);
Model compile_graph(ImportedGraph imported, const ModelOptions& options, const Machine& machine);

// Processor time, which a busy host disturbs less than the clock on the wall.
double cpu_seconds();

}  // namespace hexlane::sim

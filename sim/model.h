#pragma once

#include <optional>
#include <string>

#include "compiler_bridge/compile.h"
#include "compiler_bridge/import/import.h"

namespace hexlane::sim {

struct ModelOptions {
  std::string model;  // A file, or builtin:NAME.
  std::optional<std::string> weights;
  std::vector<std::string> shapes;  // [NAME=]1x3x8x8
  std::vector<std::string> inputs;  // [NAME=]FILE, for calibration and for values that the graph depends on.
  PrecisionOptions precision;
  uint64_t seed = 0;
};

// What a model turned out to be: a graph that is still to be compiled, or a finished program.
using Source = std::variant<ImportedGraph, Program>;
Source read_model(const ModelOptions& options, const Machine& machine);

struct Model {
  std::string name;
  std::optional<graph::Graph> graph;
  Compilation compilation;  // Without a graph, only the program.
  double compile_seconds = 0;

  const Program& program() const { return compilation.program; }
};

// Reads a model and, if it is a graph, compiles it.
Model load_model(const ModelOptions& options, const Machine& machine);

// Processor time, which a busy host disturbs less than the clock on the wall.
double cpu_seconds();

}  // namespace hexlane::sim

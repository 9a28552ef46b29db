#pragma once

#include "compiler_bridge/import/import.h"

namespace hexlane::sim {

struct ModelOptions {
  std::string model;  // A file, or builtin:NAME.
  std::optional<std::string> weights;
  std::vector<std::string> shapes;  // NAME=1x3x8x8
  std::vector<std::string> inputs;  // [NAME=]FILE, for calibration and for values that the graph depends on.
  PrecisionOptions precision;
  uint64_t seed = 0;
  std::string layer;                 // The one to run by itself, if any.
  std::vector<std::string> without;  // Optimisations, by name.
  int64_t iterations = 1;            // With more, constants stay in TCM where they fit.
};

// The result refers to `options`.
ImportOptions import_options(const ModelOptions& options);

// Refuses a --shape that no importer took up.
void check_shapes(const graph::Graph& graph, const ModelOptions& options);

CalibrationData calibration_data(const graph::Graph& graph, const ModelOptions& options);

}  // namespace hexlane::sim

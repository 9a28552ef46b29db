#pragma once

#include "compiler_bridge/import/import.h"
#include "sim/report/json.h"
#include "sim/tensors/given_inputs.h"

namespace hexlane::sim {

struct ModelOptions {
  std::string model;                      // A file, or builtin:NAME.
  std::shared_ptr<const Bytes> contents;  // If it is in memory; `model` then only names it.
  std::optional<std::string> weights;
  std::vector<std::string> shapes;  // NAME=1x3x8x8
  GivenInputs inputs;               // For calibration and for values that the graph depends on.
  PrecisionOptions precision;
  uint64_t seed = 0;
  std::vector<std::string> op_packages;
  std::string layer;                 // The one to run by itself, if any.
  std::vector<std::string> without;  // Optimisations, by name.
  std::string signature;             // Of a TFLite file; empty for its first.
  int64_t iterations = 1;            // With more, constants stay in TCM where they fit.
};

Precision parse_precision(const std::string& name);

// From an object with any of the keys model, weights, shapes, inputs, precision, weight_block, seed, layer,
// without, signature, iterations and op_packages, whose values are as on the command line.
ModelOptions model_options_from(const Json& json);

// The result refers to `options`.
ImportOptions import_options(const ModelOptions& options);

// Refuses a --shape that no importer took up.
void check_shapes(const graph::Graph& graph, const ModelOptions& options);

// Kernels are chosen by their scales, so calibration does not follow --seed.
inline constexpr uint64_t kCalibrationSeed = 0;

std::vector<graph::TensorId> random_inputs(const graph::Graph& graph, const ModelOptions& options);
CalibrationData calibration_data(const graph::Graph& graph, const ModelOptions& options);

}  // namespace hexlane::sim

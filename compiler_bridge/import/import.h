#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "compiler_bridge/graph/graph.h"
#include "compiler_bridge/import/op_package/op_package.h"
#include "compiler_bridge/precision/precision.h"

namespace hexlane {

struct ImportOptions {
  std::optional<std::string> weights;
  std::map<std::string, Shape> shapes;  // From --shape.
  PrecisionOptions precision;           // Only built-in workloads are made in it; the others are converted.

  // The contents that the user gave for one of a graph's inputs, if any. An importer asks when it has to
  // know a value, such as a shape or a scale, in order to build the graph.
  std::function<std::optional<Bytes>(const std::vector<graph::Tensor>& inputs, size_t index)> given_input;

  OpPackages packages;
  std::string signature;  // Which of a TFLite file's; empty for its first.
};

struct ImportedGraph {
  graph::Graph graph;                     // Constants for which there is no file have no values.
  std::vector<std::string> problems;      // Every node that cannot run, with its reason.
  std::vector<std::string> source_types;  // Of each node, in the words of its own format.
  std::vector<std::string> signatures;    // Those that the file offers.
};

// An operator of a file format that hexlane reads, for the docs.
struct SourceOperator {
  std::string name;
  std::string limits;  // What of it is refused or approximate; empty if nothing is.
};

// `model` is builtin:NAME.
ImportedGraph import_builtin(const std::string& model, const ImportOptions& options);

// `model` is the path of the file with these contents. Nothing if it is in none of these formats.
std::optional<ImportedGraph> import_binary_graph(const std::string& model, const Bytes& file,
                                                 const ImportOptions& options);
std::optional<ImportedGraph> import_text_graph(const std::string& model, std::string_view text,
                                               const ImportOptions& options);

// The shape to build an input with. A negative size in `declared` is dynamic, and comes from --shape; if
// that leaves it unset, the first axis is 1, with a sentence added to `assumptions`, and another is refused.
Shape fix_input_shape(const std::string& name, const Shape& declared, const ImportOptions& options,
                      std::vector<std::string>& assumptions);

}  // namespace hexlane

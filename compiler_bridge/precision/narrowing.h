#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler_bridge/graph/graph.h"

namespace hexlane::precision {

// The formats that one precision chooses. Its functions are asked about float tensors of the graph as it was.
class Scheme {
 public:
  virtual ~Scheme() = default;

  // Of a tensor that is not a constant; nothing if it stays as it is.
  virtual std::optional<graph::Format> activation(graph::TensorId id) const = 0;

  // Otherwise it reads them as they are.
  virtual bool converts_operands(const graph::Node& product) const = 0;

  // In which a product reads its first or its second input.
  virtual graph::Format operand(const graph::Node& node, size_t input) const = 0;

  // Of a constant input of an element-wise node.
  virtual graph::Format constant(const graph::Node& node, size_t input) const = 0;

  // The constant weights of a convolution, if they need more than operand()'s format.
  virtual std::optional<graph::Tensor> weights(const graph::Node&) const { return std::nullopt; }

  // The input whose stored values a node leaves as they are, if the formats do all of its work.
  virtual std::optional<size_t> only_relabels(const graph::Node&) const { return std::nullopt; }
};

struct Narrowed {
  graph::Graph graph;
  std::vector<std::string> saturated;    // The constants and nodes with values beyond fp16.
  std::vector<graph::TensorId> origins;  // For each tensor, the one of the source whose values it holds.
};

// The graph in the scheme's formats, with converts where its inputs and outputs need them. The constants that
// `can_wait` are converted only if they are asked for, and so are never among the saturated.
Narrowed narrow(const graph::Graph& graph, const Scheme& scheme, std::vector<bool> can_wait = {});

}  // namespace hexlane::precision

#pragma once

#include <set>

#include "compiler_bridge/precision/float_parts.h"
#include "compiler_bridge/precision/narrowing.h"

namespace hexlane::precision {

// One thing that stays fp32 in a graph that otherwise runs in fp16.
struct Wide {
  bool is_tensor =
      true;  // Otherwise the operands of the product that gives it, which then runs on the lanes.
  graph::TensorId id = 0;  // Of a tensor, the leader of its group.

  auto operator<=>(const Wide&) const = default;
};
using Widening = std::set<Wide>;

class HalfScheme : public Scheme {
 public:
  HalfScheme(const graph::Graph& graph, const FloatParts& parts, const Widening& widening)
      : graph_(graph), parts_(parts), widening_(widening) {}

  std::optional<graph::Format> activation(graph::TensorId id) const override;
  bool converts_operands(const graph::Node& product) const override;
  graph::Format operand(const graph::Node& node, size_t input) const override;
  graph::Format constant(const graph::Node& node, size_t input) const override;

  // Whether the widening changes how it computes.
  bool widens(const graph::Node& node) const;

 private:
  bool is_widened(graph::TensorId id) const { return widening_.contains({true, parts_.groups.leader(id)}); }

  const graph::Graph& graph_;
  const FloatParts& parts_;
  const Widening& widening_;
};

// Whether a product would read its operands in fp16, but for a widening.
bool is_narrowed_product(const graph::Node& node, const FloatParts& parts);

}  // namespace hexlane::precision

#pragma once

#include "compiler_bridge/precision/calibration.h"
#include "compiler_bridge/precision/float_parts.h"
#include "compiler_bridge/precision/narrowing.h"

namespace hexlane::precision {

// Chooses encodings from what calibration saw. docs/precision.md has the rules.
class QuantisedScheme : public Scheme {
 public:
  QuantisedScheme(const graph::Graph& graph, FloatParts parts, const Calibration& seen, Precision precision,
                  int64_t weight_block);

  std::optional<graph::Format> activation(graph::TensorId id) const override;
  bool converts_operands(const graph::Node& product) const override;
  graph::Format operand(const graph::Node& node, size_t input) const override;
  graph::Format constant(const graph::Node& node, size_t input) const override;
  std::optional<graph::Tensor> weights(const graph::Node& node) const override;

  bool has_masks() const;

  // The names of the tensors that stay float because no range holds their values.
  std::vector<std::string> unbounded() const;

 private:
  void clip_to_clamps();
  void set_natural_ranges();
  void find_bounded(const Calibration& seen);
  void gather_groups();
  void find_second_operands();
  bool is_quantised(const graph::Node& product) const;

  const graph::Graph& graph_;
  FloatParts parts_;
  Precision precision_;
  int64_t weight_block_;
  std::vector<Range> ranges_;
  std::vector<std::optional<double>> floors_;
  std::vector<bool> is_bounded_;
  std::vector<bool> is_group_bounded_;  // These three are by a group's leader.
  std::vector<Range> group_ranges_;
  std::vector<DataType> group_types_;
};

}  // namespace hexlane::precision

#pragma once

#include "compiler_bridge/precision/quantised_scheme.h"

namespace hexlane::precision {

// For a graph whose inputs are all random: encodings that give a program the same form whatever calibration
// saw, so that a run without values can do without it. See graph::Scales.
//
// A zero point is 0 or the middle, as the operators say. No two scales are equal by chance. And the result of
// a sum is never so fine beside its inputs that fixed point could not hold them.
class SteadyScheme final : public QuantisedScheme {
 public:
  SteadyScheme(const graph::Graph& graph, const Survey& survey, const Calibration& seen, Precision precision,
               int64_t weight_block, bool has_values);

  // False if the graph has something whose code does depend on its scales. That too is the same for all that
  // calibration may see.
  bool is_possible() const { return is_possible_; }

  std::optional<graph::Format> activation(graph::TensorId id) const override;
  std::optional<graph::Tensor> weights(const graph::Node& node) const override;
  std::optional<size_t> only_relabels(const graph::Node& node) const override;

 private:
  // Of the tensors that share a format, or of a single one that stays float.
  struct Group {
    Range limits;
    int sources = 0;  // The tensors that bring it new values.
    std::vector<const graph::Node*> sums;
    std::vector<graph::TensorId> readers;  // The groups that those sums write.
    int unsettled_inputs = 0;
    std::optional<graph::Format> format;
    double reach = 0;

    bool is_fixed() const;
  };

  graph::Format format_by_itself(graph::TensorId id, DataType type) const override;

  bool is_encoded(graph::TensorId id) const { return QuantisedScheme::activation(id).has_value(); }
  void find_limits();
  bool is_steady(const graph::Node& node, const Survey& survey) const;
  bool feeds_itself_harmlessly(const graph::Node& sum, graph::TensorId input) const;
  bool settle_in_order();
  void settle(graph::TensorId leader);
  double reach_of_input(const graph::Node& sum, size_t input) const;
  double reach_of_sum(const graph::Node& sum) const;

  std::vector<bool> is_unsigned_;
  std::vector<bool> is_made_up_;  // Its range is.
  std::vector<Group> groups_;     // By their leaders.
  bool has_values_;
  bool is_possible_ = false;
};

}  // namespace hexlane::precision

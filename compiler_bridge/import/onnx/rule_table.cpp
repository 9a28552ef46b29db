#include "compiler_bridge/import/onnx/rule_table.h"

#include "isa/support/text.h"

namespace hexlane::onnx_import {
namespace {

void check_opset(const SourceNode& node, int64_t opset) {
  if (opset == 0) refuse("the model imports no opset for its domain");
  const bool is_microsofts = !node.domain.empty();
  // Not has had one version only, which the smallest models that use it declare.
  const int64_t oldest = is_microsofts || node.type == "Not" ? 1 : kOldestOpset;
  const int64_t newest = is_microsofts ? 1 : kNewestOpset;
  if (opset < oldest || opset > newest)
    refuse("opset {} is not supported, only {} to {}", opset, oldest, newest);
}

}  // namespace

const std::map<std::string_view, Rule>& rule_table() {
  static const std::map<std::string_view, Rule> kTable = [] {
    std::map<std::string_view, Rule> table;
    for (const auto topic : {attention_rules, constant_rules, einsum_rules, element_rules, index_rules,
                             integer_product_rules, norm_rules, product_rules, quantised_rules,
                             recurrent_rules, reduction_rules, resize_rules, shape_rules, window_rules}) {
      for (const Rule& rule : topic())
        ensure(table.emplace(rule.type, rule).second, "an operator has one rule");
    }
    return table;
  }();
  return kTable;
}

const Rule& find_rule(const SourceNode& node, int64_t opset) {
  const auto found = rule_table().find(node.full_type());
  if (found == rule_table().end()) refuse("this operator is not supported");
  const Rule& rule = found->second;
  check_opset(node, opset);
  const std::vector<std::string_view> known = split(rule.attributes, ' ');
  for (const auto& [name, attribute] : node.attributes) {
    if (std::ranges::count(known, name) == 0) refuse("attribute '{}' is not supported", name);
  }
  if (node.inputs.size() > rule.most_inputs)
    refuse("it takes at most {} inputs, not {}", rule.most_inputs, node.inputs.size());
  return rule;
}

}  // namespace hexlane::onnx_import

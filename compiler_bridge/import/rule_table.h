#pragma once

#include <algorithm>

#include "compiler_bridge/import/import.h"
#include "isa/support/error.h"

namespace hexlane {

// What a rule returns: mostly one tensor.
struct Results {
  Results(graph::TensorId only) : ids{only} {}
  Results(std::vector<graph::TensorId> all) : ids(std::move(all)) {}

  std::vector<graph::TensorId> ids;
};

// The rules of one format. Each has the `type` of the operator that it translates, and `limits` for the docs.
template <typename Rule>
struct RuleTable {
  RuleTable(std::initializer_list<std::vector<Rule>> topics) {
    for (const std::vector<Rule>& topic : topics) {
      for (const Rule& rule : topic)
        ensure(by_type.emplace(rule.type, rule).second, "an operator has one rule");
    }
  }

  const Rule* find(std::string_view type) const {
    const auto found = by_type.find(type);
    return found == by_type.end() ? nullptr : &found->second;
  }

  // In order of name, with `others` that run without a rule.
  std::vector<SourceOperator> operators(std::vector<SourceOperator> others = {}) const {
    for (const auto& [type, rule] : by_type) others.push_back({type, std::string(rule.limits)});
    std::ranges::sort(others, {}, &SourceOperator::name);
    return others;
  }

  std::map<std::string, Rule, std::less<>> by_type;
};

}  // namespace hexlane

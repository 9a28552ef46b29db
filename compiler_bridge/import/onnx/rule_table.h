#pragma once

#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;

const std::map<std::string_view, Rule>& rule_table();

// Refuses an operator, an opset, an attribute or a number of inputs that no rule covers.
const Rule& find_rule(const SourceNode& node, int64_t opset);

}  // namespace hexlane::onnx_import

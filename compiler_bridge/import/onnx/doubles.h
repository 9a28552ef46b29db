#pragma once

#include <span>

#include "compiler_bridge/import/onnx/value.h"

// The machine has no doubles, so they are held as floats. That is right as long as nothing enlarges a
// rounding.
namespace hexlane::onnx_import {

// Refuses a node that could.
void check_doubles(const GraphBuilder& builder, const SourceNode& node,
                   std::span<const std::optional<Value>> inputs, std::span<const Value> results);

// Says of each result whether it is a double, and how well it is held.
void follow_doubles(const GraphBuilder& builder, const SourceNode& node, const Attributes& attributes,
                    std::span<const std::optional<Value>> inputs, std::vector<Value>& results);

}  // namespace hexlane::onnx_import

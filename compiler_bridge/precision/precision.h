#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "compiler_bridge/graph/graph.h"

namespace hexlane {

enum class Precision : uint8_t { kW8A8, kW8A16, kW4A16, kFp16, kFp32 };
inline constexpr std::array<std::string_view, 5> kPrecisionNames{"w8a8", "w8a16", "w4a16", "fp16", "fp32"};

struct PrecisionOptions {
  std::optional<Precision> precision;
  int64_t weight_block = 0;  // For w4a16: how many weights share a scale; 0 for all of an output channel's.
};

struct CalibrationData {
  std::vector<Bytes> inputs;  // The contents of each of the graph's.
  std::string origin;         // Where they came from, in words.
};

// Only asked when a graph is quantised.
using CalibrationInputs = std::function<CalibrationData()>;

// Converts the float parts of a graph whose constants have values, to fp16 unless another precision is asked
// for, and notes that as an assumption. Its inputs and outputs keep their types.
void apply_precision(graph::Graph& graph, const PrecisionOptions& options, const CalibrationInputs& inputs);

}  // namespace hexlane

#pragma once

#include <map>
#include <string>

#include "compiler_bridge/graph/element_operators.h"

namespace hexlane::graph {

// The work is a number of rows. The result has an equal part for each, and so has each input that is cut.
struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr std::string_view kMeaning = "A user's own operator, which is whatever its kernel does.";
  static constexpr Traits kTraits{};

  std::string kernel_file;
  std::string kernel_text;
  std::map<std::string, int64_t> symbols;  // Defined for the kernel, beside `rows`.
  int64_t rows = 1;
  std::vector<bool> is_cut;  // For each input. The kernel sees the others whole.
  Shape output_offsets;      // In bytes: where each of the user's outputs starts, in a row of the result.
  Shape shape;

  Shape infer(Inputs, const Tensor&) const { return shape; }
};

}  // namespace hexlane::graph

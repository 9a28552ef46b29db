#pragma once

#include <optional>

#include "compiler_bridge/import/layer_list/cells.h"

namespace hexlane::layer_list {

inline constexpr size_t kGemmSizes = 3;         // M, N, K
inline constexpr size_t kConvolutionSizes = 7;  // H, W, FH, FW, channels, filters, stride

// Which column holds what.
struct Header {
  std::vector<size_t> sizes;  // In the orders above. A square filter's column is there twice.
  std::optional<size_t> name;
  std::optional<size_t> batch;
  Cells titles;  // As plain words.

  // A name, and then `count` sizes in their usual order.
  static Header usual(size_t count);

  bool is_gemm() const { return sizes.size() == kGemmSizes; }
  bool is_usual() const { return name == 0 && sizes == usual(sizes.size()).sizes; }
  std::string title(size_t column) const { return column < titles.size() ? titles[column] : ""; }
};

// Nothing unless the cells give each size of a GEMM, or of a convolution, exactly one column.
std::optional<Header> read_header(const Cells& cells);

// Why read_header() gave nothing.
std::string why_no_header(const Cells& cells);

// Whether a plain word is a title for the layers' names.
bool is_title_of_names(const std::string& word);

}  // namespace hexlane::layer_list

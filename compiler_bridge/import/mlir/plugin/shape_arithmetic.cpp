#include "compiler_bridge/import/mlir/plugin/shape_arithmetic.h"

#include <algorithm>
#include <bit>

namespace hexlane::mlir_import {
namespace {

std::optional<int64_t> evaluate_size(std::string_view name, int64_t a, int64_t b) {
  int64_t result = 0;
  if (name == "add_shape" && !__builtin_add_overflow(a, b, &result)) return result;
  if (name == "sub_shape" && !__builtin_sub_overflow(a, b, &result)) return result;
  if (name == "mul_shape" && !__builtin_mul_overflow(a, b, &result)) return result;
  if (name == "max_shape") return std::max(a, b);
  if (name == "min_shape") return std::min(a, b);
  if (name == "exp2_shape" && a >= 0 && a < 63) return int64_t{1} << a;
  if (a < 0 || b <= 0) return std::nullopt;
  if (name == "div_floor_shape") return a / b;
  if (name == "div_ceil_shape") return a / b + (a % b == 0 ? 0 : 1);
  if (name == "mod_shape") return a % b;
  if (name == "log2_floor_shape") return std::bit_width(static_cast<uint64_t>(a)) - 1;
  if (name == "log2_ceil_shape") return std::bit_width(static_cast<uint64_t>(a - 1));
  return std::nullopt;
}

}  // namespace

std::optional<Sizes> evaluate_shape(std::string_view name, const std::vector<Sizes>& operands) {
  Sizes result;
  if (name == "concat_shape") {
    for (const Sizes& part : operands) result.insert(result.end(), part.begin(), part.end());
    return result;
  }
  const Sizes& first = operands.front();
  if (name == "slice_shape") {
    const int64_t start = operands[1].front();
    const int64_t end = start + operands[2].front();
    if (start < 0 || end < start || end > std::ssize(first)) return std::nullopt;
    return Sizes(first.begin() + start, first.begin() + end);
  }
  for (size_t at = 0; at < first.size(); ++at) {
    const std::optional<int64_t> size = evaluate_size(name, first[at], operands.back()[at]);
    if (!size) return std::nullopt;
    result.push_back(*size);
  }
  return result;
}

}  // namespace hexlane::mlir_import

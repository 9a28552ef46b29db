#include "compiler_bridge/passes/views.h"

#include <algorithm>
#include <numeric>

namespace hexlane::passes {

using graph::Factor;

Factors merged(const Factors& factors) {
  Factors result;
  for (const Factor& factor : factors) {
    if (factor.size == 1) continue;
    if (!result.empty() && result.back().stride == factor.size * factor.stride) {
      result.back() = {result.back().size * factor.size, factor.stride};
    } else {
      result.push_back(factor);
    }
  }
  return result;
}

std::optional<std::vector<Factors>> split_by_axis(Factors factors, const Shape& shape) {
  std::vector<Factors> axes(shape.size());
  auto next = factors.begin();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t left = shape[axis]; left > 1;) {
      const int64_t taken = std::min(left, next->size);
      if (left % taken != 0 || next->size % taken != 0) return std::nullopt;
      next->size /= taken;
      left /= taken;
      axes[axis].push_back({taken, next->stride * next->size});
      if (next->size == 1) ++next;
    }
  }
  return axes;
}

std::optional<Factors> permuted(const Factors& factors, const Shape& shape, const Shape& order) {
  if (std::ranges::is_sorted(order)) return factors;
  const auto axes = split_by_axis(factors, shape);
  if (!axes) return std::nullopt;
  Factors result;
  for (const int64_t axis : order) result.insert(result.end(), (*axes)[axis].begin(), (*axes)[axis].end());
  result = merged(result);
  return std::ssize(result) <= kMaxRank ? std::optional(result) : std::nullopt;
}

Shape memory_order(const Factors& factors) {
  Shape order(factors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t at) { return factors[at].stride; });
  return order;
}

Shape memory_order(const std::vector<Factors>& axes) {
  const auto has_factors = [](const Factors& axis) { return !axis.empty(); };
  Factors finest(axes.size(), {1, INT64_MAX});
  for (auto axis = std::ranges::find_if(axes, has_factors); axis != axes.end(); ++axis) {
    const auto at = axis - axes.begin();
    const auto next = std::find_if(axis, axes.end(), has_factors);
    finest[at] = next == axes.end() ? finest[at - 1] : std::ranges::min(*next, {}, &Factor::stride);
  }
  return memory_order(finest);
}

Factors view_of_reordered(const Shape& shape, const Shape& order) {
  const Shape strides = dense_strides(in_order(shape, order));
  Factors factors(shape.size());
  for (size_t at = 0; at < order.size(); ++at) factors[order[at]] = {shape[order[at]], strides[at]};
  return merged(factors);
}

Shape sizes_of(const Factors& factors) {
  Shape sizes(factors.size());
  std::ranges::transform(factors, sizes.begin(), &Factor::size);
  return sizes;
}

}  // namespace hexlane::passes

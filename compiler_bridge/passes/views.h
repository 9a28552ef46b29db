#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler_bridge/graph/tensor.h"

// The arithmetic of views that take every element of a dense array once.
namespace hexlane::passes {

using Factors = std::vector<graph::Factor>;  // Outermost first.

// As few factors as give the same walk: one or none if that is the array's own order.
Factors merged(const Factors& factors);

// The factors of each axis of `shape`; nothing if an axis boundary falls unevenly inside a factor.
std::optional<std::vector<Factors>> split_by_axis(Factors factors, const Shape& shape);

// A view, seen as having `shape`, with its axes in another order. Nothing if it cannot be split like that,
// or would then take more factors than a tensor has axes.
std::optional<Factors> permuted(const Factors& factors, const Shape& shape, const Shape& order);

// Indices of the factors, in the order that they have in memory.
Shape memory_order(const Factors& factors);

// The same for whole axes, each of which goes by its finest factor. An axis of one stays beside a neighbour.
Shape memory_order(const std::vector<Factors>& axes);

// How to walk an array that holds `shape` with its axes in `order`, so as to see `shape`.
Factors view_of_reordered(const Shape& shape, const Shape& order);

template <typename T>
std::vector<T> in_order(const std::vector<T>& values, const Shape& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int64_t at : order) result.push_back(values[at]);
  return result;
}

Shape sizes_of(const Factors& factors);

}  // namespace hexlane::passes

#include "compiler_bridge/precision/half_scheme.h"

#include <cmath>

#include "isa/program/reach.h"

namespace hexlane::precision {

using namespace graph;

constexpr Format kHalf{DataType::kF16};

std::optional<Format> HalfScheme::activation(TensorId id) const {
  return parts_.narrows(id) && !is_widened(id) ? std::optional(kHalf) : std::nullopt;
}

bool HalfScheme::converts_operands(const Node& product) const {
  return is_narrowed_product(product, parts_) && !widening_.contains({false, product.output()});
}

Format HalfScheme::operand(const Node&, size_t) const { return kHalf; }

// A single factor may lie outside fp16 although both what it scales and the result are within it.
Format HalfScheme::constant(const Node& node, size_t input) const {
  const Tensor& tensor = graph_.tensors[node.inputs[input]];
  if (widens(node)) return tensor.format();
  const bool scales = is_of_kind<Binary>(node.op, Binary::Kind::kMultiply) ||
                      is_of_kind<Binary>(node.op, Binary::Kind::kDivide);
  if (!scales || tensor.elements() > 1) return kHalf;
  const double value = tensor.real_values()[0];
  const bool is_outside = std::abs(value) < kLeastNormalHalf || std::abs(value) > kLargestHalf;
  return is_outside && value > -kHugeValue ? tensor.format() : kHalf;
}

bool HalfScheme::widens(const Node& node) const {
  if (is_widened(node.output())) return true;
  if (is_product(node.op)) return widening_.contains({false, node.output()});
  return std::ranges::any_of(node.inputs, [&](TensorId id) { return is_widened(id); });
}

bool is_narrowed_product(const Node& node, const FloatParts& parts) {
  return is_product(node.op) &&
         (parts.narrows(node.inputs[0]) || parts.narrows(node.inputs[1]) || parts.narrows(node.output()));
}

}  // namespace hexlane::precision

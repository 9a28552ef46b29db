#include "compiler_bridge/precision/quantised_scheme.h"

#include <cmath>
#include <ranges>

#include "compiler_bridge/precision/masks.h"

namespace hexlane::precision {
namespace {

using namespace graph;

constexpr double kLargestBias = 0x1p30;  // In steps of the sum, so that it fits an i32.

bool is_bounded(const Range& range) { return range.magnitude() < kHugeValue; }

}  // namespace

QuantisedScheme::QuantisedScheme(const Graph& graph, FloatParts parts, const Calibration& seen,
                                 Precision precision, int64_t weight_block)
    : graph_(graph),
      parts_(std::move(parts)),
      precision_(precision),
      weight_block_(weight_block),
      ranges_(seen.ranges),
      limits_(graph.tensors.size(), kEveryValue),
      floors_(find_mask_floors(graph, seen, activation_type(precision))),
      is_bounded_(graph.tensors.size()),
      is_group_bounded_(graph.tensors.size(), true),
      group_ranges_(graph.tensors.size()),
      group_types_(graph.tensors.size(), second_operand_type(precision)) {
  for (size_t id = 0; id < ranges_.size(); ++id) ranges_[id].low = floors_[id].value_or(ranges_[id].low);
  clip_to_clamps();
  find_second_operands();
  set_natural_ranges();
  find_bounded(seen);
  gather_groups();
}

// However large made-up values grow, they change no format. There, only a huge constant keeps a float.
void QuantisedScheme::find_bounded(const Calibration& seen) {
  for (size_t id = 0; id < ranges_.size(); ++id) {
    const std::optional<Range>& huge = seen.from_constants[id];
    is_bounded_[id] = huge ? is_bounded({floors_[id] ? 0 : huge->low, huge->high}) : is_bounded(ranges_[id]);
  }
}

void QuantisedScheme::set_natural_ranges() {
  for (const Node& node : graph_.nodes) {
    const auto* softmax = std::get_if<Softmax>(&node.op);
    const bool is_signed = is_of_kind<Unary>(node.op, Unary::Kind::kTanh);
    if (is_signed || is_of_kind<Unary>(node.op, Unary::Kind::kSigmoid) ||
        (softmax != nullptr && !softmax->takes_log))
      ranges_[node.output()] = limits_[node.output()] =
          unit_range(group_types_[parts_.groups.leader(node.output())], is_signed);
  }
}

// What only a clamp reads, perhaps through moves, takes the clamp's encoding, and so saturates in its place.
void QuantisedScheme::clip_to_clamps() {
  const std::vector<int> uses = graph_.use_counts();
  std::vector<const Node*> producers(graph_.tensors.size());
  for (const Node& node : graph_.nodes) producers[node.output()] = &node;
  for (const Node& node : graph_.nodes) {
    const auto bounds = clamp_bounds(node.op);
    if (!bounds || !parts_.narrows(node.output())) continue;
    std::vector<TensorId> behind{node.inputs[0]};
    bool is_private = true;
    for (size_t at = 0; at < behind.size() && is_private; ++at) {
      const Node* producer = producers[behind[at]];
      is_private = uses[behind[at]] == 1 && parts_.narrows(behind[at]);
      if (producer != nullptr && has_trait(producer->op, Trait::kKeepsEncoding))
        behind.insert(behind.end(), producer->inputs.begin(), producer->inputs.end());
    }
    if (!is_private) continue;
    const auto [low, high] = *bounds;
    const Range kept{std::min(low, high), high};
    for (const TensorId id : behind) {
      ranges_[id] = ranges_[id].within(kept);
      limits_[id] = limits_[id].within(kept);
    }
    limits_[node.output()] = kept;
    parts_.groups.join(node.inputs[0], node.output());
  }
}

void QuantisedScheme::gather_groups() {
  const auto add = [&](TensorId member, TensorId id) {
    const TensorId group = parts_.groups.leader(member);
    group_ranges_[group].add(ranges_[id]);
    if (!is_bounded_[id]) is_group_bounded_[group] = false;
  };
  for (TensorId id = 0; id < std::ssize(ranges_); ++id) add(id, id);
  // Another input may pick other rows of a table.
  for (const Node& node : graph_.nodes) {
    if (is_any_of<Gather>(node.op)) add(node.output(), node.inputs[0]);
  }
}

// A group that is only ever the second operand of products is written in their type to begin with.
void QuantisedScheme::find_second_operands() {
  const auto needs_all_bits = [&](TensorId id) {
    group_types_[parts_.groups.leader(id)] = activation_type(precision_);
  };
  std::ranges::for_each(graph_.outputs, needs_all_bits);
  for (const Node& node : graph_.nodes) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (!only_moves(node.op) && (!is_product(node.op) || input != 1)) needs_all_bits(node.inputs[input]);
    }
  }
}

std::optional<Format> QuantisedScheme::activation(TensorId id) const {
  const TensorId group = parts_.groups.leader(id);
  if (!parts_.narrows(id) || !is_group_bounded_[group]) return std::nullopt;
  return format_over(group_ranges_[group], group_types_[group]);
}

bool QuantisedScheme::is_quantised(const Node& product) const {
  return is_bounded_[product.inputs[0]] && is_bounded_[product.inputs[1]];
}

bool QuantisedScheme::converts_operands(const Node& product) const {
  return activation(product.inputs[0]) || activation(product.inputs[1]) || activation(product.output());
}

Format QuantisedScheme::operand(const Node& node, size_t input) const {
  const TensorId id = node.inputs[input];
  if (!is_quantised(node)) return graph_.tensors[id].format();
  const DataType type = input == 0 ? activation_type(precision_) : second_operand_type(precision_);
  const std::optional<Format> own = activation(id);
  return own && own->type == type ? *own : format_by_itself(id, type);
}

Format QuantisedScheme::format_by_itself(TensorId id, DataType type) const {
  return format_over(ranges_[id], type);
}

Format QuantisedScheme::constant(const Node& node, size_t input) const {
  const Tensor& tensor = graph_.tensors[node.inputs[input]];
  const Range& range = ranges_[node.inputs[input]];
  // A small step in a divisor or an exponent is a large one in the result, and a scalar costs nothing.
  const bool is_delicate = input == 1 && (is_of_kind<Binary>(node.op, Binary::Kind::kDivide) ||
                                          is_of_kind<Binary>(node.op, Binary::Kind::kPower));
  if (tensor.elements() > 1 && !is_delicate && is_bounded(range))
    return format_by_itself(node.inputs[input], activation_type(precision_));
  const bool is_mask = floors_[node.output()] && !is_bounded(range_of(tensor.real_values()));
  return is_mask ? Format{DataType::kF16} : tensor.format();
}

std::optional<Tensor> QuantisedScheme::weights(const Node& node) const {
  if (!is_quantised(node)) return std::nullopt;
  const Tensor& x = graph_.tensors[node.inputs[0]];
  const Tensor& weights = graph_.tensors[node.inputs[1]];
  std::vector<double> least_scales(weights.shape.back());
  if (node.inputs.size() > 2) {
    const double step = (x.format().is_float() ? operand(node, 0) : x.format()).scale();
    least_scales = graph_.tensors[node.inputs[2]].real_values();
    for (double& scale : least_scales) scale = std::abs(scale) / (step * kLargestBias);
  }
  return quantise_weights(weights, type_of_weights(), block_of(node), least_scales);
}

int64_t QuantisedScheme::block_of(const Node& product) const {
  const Shape& shape = graph_.tensors[product.inputs[1]].shape;
  return takes_blocks(shape, std::get<Convolution>(product.op).groups, weight_block_) ? weight_block_ : 0;
}

bool QuantisedScheme::has_masks() const {
  return std::ranges::any_of(floors_, [](const auto& floor) { return floor.has_value(); });
}

std::vector<std::string> QuantisedScheme::unbounded() const {
  std::vector<std::string> names;
  for (TensorId id = 0; id < std::ssize(ranges_); ++id) {
    if (parts_.narrows(id) && !activation(id)) names.push_back(graph_.tensors[id].name);
  }
  return names;
}

}  // namespace hexlane::precision

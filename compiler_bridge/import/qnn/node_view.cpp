#include "compiler_bridge/import/qnn/node_view.h"

#include <cmath>

namespace hexlane::qnn {

using graph::TensorId;

std::optional<TensorId> NodeView::optional_input(size_t index) {
  used_inputs_.insert(index);
  return index < inputs_.size() ? inputs_[index] : std::nullopt;
}

TensorId NodeView::input(size_t index) {
  const auto found = optional_input(index);
  if (!found) refuse("input {} of {} is missing", index, node_.type);
  return *found;
}

std::vector<TensorId> NodeView::inputs_from(size_t first) {
  size_t end = inputs_.size();
  while (end > first && !inputs_[end - 1]) --end;
  std::vector<TensorId> found;
  for (size_t index = first; index < end; ++index) found.push_back(input(index));
  return found;
}

const std::vector<double>& NodeView::values(const std::string& name) {
  if (!has(name)) refuse("parameter '{}' is missing", name);
  used_.insert(name);
  return node_.parameters.at(name).values;
}

double NodeView::real(const std::string& name, std::optional<double> fallback) {
  if (!has(name) && fallback) return *fallback;
  if (values(name).size() != 1 || std::isnan(values(name)[0]))
    refuse("parameter '{}' must be one number", name);
  return values(name)[0];
}

Shape NodeView::integers(const std::string& name) {
  Shape numbers;
  for (const double value : values(name)) {
    if (value != std::floor(value) || std::abs(value) > UINT32_MAX)
      refuse("parameter '{}' must hold 32-bit integers", name);
    numbers.push_back(static_cast<int64_t>(value));
  }
  return numbers;
}

Shape NodeView::integers(const std::string& name, int64_t count, std::optional<int64_t> fallback) {
  Shape numbers = !has(name) && fallback ? Shape(count, *fallback) : integers(name);
  if (std::ssize(numbers) != count)
    refuse("parameter '{}' needs {} values, not {}", name, count, numbers.size());
  return numbers;
}

int64_t NodeView::integer(const std::string& name, std::optional<int64_t> fallback) {
  return integers(name, 1, fallback)[0];
}

int64_t NodeView::axis(std::optional<int64_t> fallback) {
  return graph::resolve_axis(integer("axis", fallback), input_rank());
}

std::pair<Shape, Shape> NodeView::padding(int64_t axes) {
  const Shape amounts = integers("pad_amount", 2 * axes);
  return {common::at_starts(amounts), common::at_ends(amounts)};
}

std::vector<TensorId> NodeView::finish() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index] && !used_inputs_.contains(index))
      refuse("input {} of {} is not supported", index, node_.type);
  }
  for (const auto& [name, value] : node_.parameters) {
    if (!used_.contains(name)) refuse("parameter '{}' of {} is not supported", name, node_.type);
  }
  return results_;
}

}  // namespace hexlane::qnn

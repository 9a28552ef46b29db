#include "compiler_bridge/graph/operators.h"

#include <algorithm>

#include "compiler_bridge/graph/requirements.h"
#include "isa/support/error.h"

namespace hexlane::graph {

void need_inputs(Inputs inputs, size_t least, size_t most) {
  if (inputs.size() >= least && inputs.size() <= most) return;
  refuse("it takes {} inputs, not {}",
         least == most ? std::to_string(least) : fmt::format("{} to {}", least, most), inputs.size());
}

void need_axis(const Tensor& tensor, int64_t axis) {
  if (axis < 0 || axis >= tensor.rank()) refuse("{} has no axis {}", to_string(tensor.shape), axis);
}

void need_constant(const Tensor& tensor, int64_t elements) {
  if (!tensor.is_constant) refuse("tensor '{}' must be a constant", tensor.name);
  if (tensor.elements() != elements)
    refuse("tensor '{}' has shape {}, but needs {} elements", tensor.name, to_string(tensor.shape), elements);
}

void need_type(const Tensor& tensor, bool holds, std::string_view wanted) {
  if (holds) return;
  refuse("tensor '{}' is {}{}, but must be {}", tensor.name, tensor.encodings.empty() ? "" : "quantised ",
         info(tensor.type).name, wanted);
}

void need_activations(Inputs inputs, const Tensor& output) {
  const auto check = [](const Tensor& tensor) {
    need_type(tensor, tensor.type != DataType::kI4, "of 8 bits or more");
    if (!tensor.has_one_format())
      refuse("tensor '{}' has several encodings, which only weights may", tensor.name);
  };
  for (const Tensor* input : inputs) check(*input);
  check(output);
}

void need_ordered(Inputs inputs, const Tensor& output) {
  need_activations(inputs, output);
  const auto check = [](const Tensor& tensor) {
    need_type(tensor, tensor.type != DataType::kU32 && tensor.type != DataType::kU64,
              "another type for this");
  };
  for (const Tensor* input : inputs) check(*input);
  check(output);
}

std::string_view name_of(const Operator& op) {
  return std::visit([](const auto& known) { return known.kName; }, op);
}

std::optional<Formula> as_formula(const Operator& op, Inputs inputs, const Tensor& output) {
  return std::visit(
      [&]<typename Known>(const Known& known) -> std::optional<Formula> {
        if constexpr (std::is_same_v<Known, Formula>) {
          return known;
        } else if constexpr (std::is_constructible_v<Formula::Function, Known>) {
          Formula::Step step{.function = known, .format = output.format()};
          for (const Tensor* input : inputs) {
            step.arguments.push_back(step.arguments.size());
            step.read_as.push_back(input->format());
          }
          return Formula{{step}};
        } else {
          return std::nullopt;
        }
      },
      op);
}

bool rescales_by_channel(const Operator& op) {
  const auto has_channels = [](const auto& function) {
    const auto* rescale = std::get_if<Rescale>(&function);
    return rescale != nullptr && rescale->shifts.size() > 1;
  };
  const auto* formula = std::get_if<Formula>(&op);
  return formula == nullptr ? has_channels(op)
                            : std::ranges::any_of(formula->steps, has_channels, &Formula::Step::function);
}

OutputStage* output_stage(Operator& op) {
  if (auto* convolution = std::get_if<Convolution>(&op)) return &convolution->stage;
  auto* product = std::get_if<MatMul>(&op);
  return product == nullptr ? nullptr : &product->stage;
}

Shape infer(const Operator& op, Inputs inputs, const Tensor& output) {
  return std::visit([&](const auto& known) { return known.infer(inputs, output); }, op);
}

Shape with_rank(const Shape& shape, size_t rank) {
  Shape result(std::max(rank, shape.size()), 1);
  std::ranges::copy_backward(shape, result.end());
  return result;
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  Shape result = with_rank(first, second.size());
  const Shape other = with_rank(second, result.size());
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] != other[axis] && result[axis] != 1 && other[axis] != 1)
      refuse("shapes {} and {} do not broadcast", to_string(first), to_string(second));
    result[axis] = std::max(result[axis], other[axis]);
  }
  return result;
}

int64_t resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) refuse("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Shape around_axes(const Shape& shape, int64_t first, int64_t end) {
  const auto product = [&](int64_t from, int64_t to) {
    return element_count(Shape(shape.begin() + from, shape.begin() + to));
  };
  return {product(0, first), product(first, end), product(end, std::ssize(shape))};
}

}  // namespace hexlane::graph

#include "compiler_bridge/compose/tabulate.h"

#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"

namespace hexlane::graph {
namespace {

// Each value fills all the channels, which come last, as a Rescale expects.
Tensor with_every_value(Tensor tensor, const Shape& channels) {
  const int64_t entries = int64_t{1} << info(tensor.type).bits;
  Bytes values;
  for (int64_t entry = 0; entry < entries; ++entry) {
    for (int64_t left = element_count(channels); left > 0; --left) {
      values.push_back(tensor.type == DataType::kBool ? std::min<int64_t>(entry, 1) : entry & 0xff);
      if (entries > 256) values.push_back(entry >> 8);
    }
  }
  tensor.shape = channels;
  tensor.shape.insert(tensor.shape.begin(), entries);
  tensor.data = Blob(std::move(values));
  return tensor;
}

// Without the axes along which no constant differs, so that one more fits in front.
Shape along_channels(const Shape& shape, const Shape& channels) {
  Shape kept;
  for (int64_t back = std::ssize(channels); back > 0; --back) {
    if (channels.end()[-back] > 1) kept.push_back(back <= std::ssize(shape) ? shape.end()[-back] : 1);
  }
  return kept;
}

}  // namespace

std::optional<size_t> only_variable(std::span<const Tensor* const> inputs) {
  std::optional<size_t> found;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (inputs[at]->is_constant) continue;
    if (found && inputs[*found] != inputs[at]) return std::nullopt;
    found = found.value_or(at);
  }
  return found;
}

Shape channels_of(const Formula& formula, std::span<const Tensor* const> inputs) {
  Shape channels;
  for (const Tensor* input : inputs) {
    if (input->is_constant && !input->is_one_number()) channels = broadcast_shapes(channels, input->shape);
  }
  for (const Formula::Step& step : formula.steps) {
    if (step.rescales_by_channel())
      channels = broadcast_shapes(channels, {std::ssize(std::get<Rescale>(step.function).shifts)});
  }
  return channels;
}

// The formula is applied to a constant that holds every value, and so folds into its own table.
Bytes tabulate(const Formula& formula, std::span<const Tensor* const> inputs) {
  GraphBuilder builder;
  std::vector<TensorId> values;
  const Shape channels = channels_of(formula, inputs);
  for (const Tensor* input : inputs) {
    Tensor constant =
        input->is_constant ? *input : with_every_value(*input, along_channels(channels, channels));
    if (input->is_constant) constant.shape = along_channels(input->shape, channels);
    values.push_back(builder.constant(std::move(constant)));
  }
  for (const Formula::Step& step : formula.steps) {
    std::vector<TensorId> arguments(step.arguments.size());
    for (size_t at = 0; at < arguments.size(); ++at)
      arguments[at] = builder.relabel(values[step.arguments[at]], step.read_as[at]);
    values.push_back(
        std::visit([&](const auto& op) { return builder.apply(op, arguments, step.format); }, step.function));
  }
  const int64_t count = element_count(channels);
  const TensorId by_value =
      builder.reshape(values.back(), {builder.tensor(values.back()).elements() / count, count});
  const Blob table = builder.tensor(builder.transpose(by_value, {1, 0})).contents();
  return {table.bytes().begin(), table.bytes().end()};
}

}  // namespace hexlane::graph

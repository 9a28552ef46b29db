#include "compiler_bridge/compose/tabulate.h"

#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"

namespace hexlane::graph {
namespace {

bool is_one_number(const Tensor& tensor) { return tensor.is_constant && tensor.elements() == 1; }

Tensor with_every_value(Tensor tensor) {
  const int64_t entries = int64_t{1} << info(tensor.type).bits;
  Bytes values;
  for (int64_t entry = 0; entry < entries; ++entry) {
    values.push_back(tensor.type == DataType::kBool ? std::min<int64_t>(entry, 1) : entry & 0xff);
    if (entries > 256) values.push_back(entry >> 8);
  }
  tensor.shape = {entries};
  tensor.data = Blob(std::move(values));
  return tensor;
}

}  // namespace

std::optional<size_t> only_variable(std::span<const Tensor* const> inputs) {
  std::optional<size_t> found;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (is_one_number(*inputs[at])) continue;
    if (found && inputs[*found] != inputs[at]) return std::nullopt;
    found = found.value_or(at);
  }
  return found;
}

// The formula is applied to a constant that holds every value, and so folds into its own table.
Bytes tabulate(const Formula& formula, std::span<const Tensor* const> inputs) {
  GraphBuilder builder;
  std::vector<TensorId> values;
  for (const Tensor* input : inputs) {
    Tensor constant = is_one_number(*input) ? *input : with_every_value(*input);
    constant.shape = {constant.elements()};
    values.push_back(builder.constant(std::move(constant)));
  }
  for (const Formula::Step& step : formula.steps) {
    std::vector<TensorId> arguments(step.arguments.size());
    for (size_t at = 0; at < arguments.size(); ++at)
      arguments[at] = builder.relabel(values[step.arguments[at]], step.read_as[at]);
    values.push_back(
        std::visit([&](const auto& op) { return builder.apply(op, arguments, step.format); }, step.function));
  }
  const Blob table = builder.tensor(values.back()).contents();
  return {table.bytes().begin(), table.bytes().end()};
}

}  // namespace hexlane::graph

#include <algorithm>
#include <numeric>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr int64_t kEntries = 256;

// The one input that is not a constant of one element, if it is a byte.
std::optional<TensorId> only_variable(const GraphBuilder& builder, const Node& node) {
  std::optional<TensorId> found;
  for (const TensorId id : node.inputs) {
    const Tensor& input = builder.tensor(id);
    if (input.is_constant && input.elements() == 1) continue;
    if (info(input.type).bits != 8 || found.value_or(id) != id) return std::nullopt;
    found = id;
  }
  return found;
}

// The formula is applied to a constant that holds every byte, and so folds into its own table.
Lookup tabulate(const GraphBuilder& source, const Node& node, TensorId variable, const Formula& formula) {
  Bytes every_byte(kEntries);
  std::iota(every_byte.begin(), every_byte.end(), 0);
  if (source.tensor(variable).type == DataType::kBool) std::fill(every_byte.begin() + 1, every_byte.end(), 1);
  GraphBuilder builder;
  std::vector<TensorId> values;
  for (const TensorId id : node.inputs) {
    Tensor input = source.tensor(id);
    input.shape = {id == variable ? kEntries : 1};
    if (id == variable) input.data = Blob(every_byte);
    values.push_back(builder.constant(std::move(input)));
  }
  for (const Formula::Step& step : formula.steps) {
    std::vector<TensorId> arguments(step.arguments.size());
    for (size_t at = 0; at < arguments.size(); ++at)
      arguments[at] = builder.relabel(values[step.arguments[at]], step.read_as[at]);
    values.push_back(
        std::visit([&](const auto& op) { return builder.apply(op, arguments, step.format); }, step.function));
  }
  Lookup lookup;
  std::ranges::copy(builder.tensor(values.back()).contents().bytes(), lookup.table.begin());
  return lookup;
}

}  // namespace

void make_tables(Graph& graph) {
  rewrite_nodes(graph, [](GraphBuilder& builder, const Node& node) -> std::optional<TensorId> {
    const std::optional<Formula> formula =
        as_formula(node.op, builder.inputs_of(node), builder.tensor(node.output()));
    const std::optional<TensorId> variable = only_variable(builder, node);
    const Format result = builder.format(node.output());
    if (!formula || !variable || info(result.type).bits != 8 || rescales_by_channel(node.op))
      return std::nullopt;
    const TensorId bytes = builder.apply(tabulate(builder, node, *variable, *formula), {*variable}, result);
    return builder.reshape(bytes, builder.shape(node.output()));
  });
}

}  // namespace hexlane::passes

#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/compose/tabulate.h"
#include "compiler_bridge/kernels/elements/arithmetic.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void make_tables(graph::Graph& graph, const Context&) {
  using namespace graph;
  rewrite_nodes(graph, [](GraphBuilder& builder, const Node& node) -> std::optional<TensorId> {
    const std::vector<const Tensor*> inputs = builder.inputs_of(node);
    const std::optional<Formula> formula = as_formula(node.op, inputs, builder.tensor(node.output()));
    const Format result = builder.format(node.output());
    const std::optional<size_t> variable = kernels::table_index(inputs, result.type, 8);
    if (!formula || !variable || rescales_by_channel(node.op)) return std::nullopt;
    Lookup lookup;
    std::ranges::copy(tabulate(*formula, inputs), lookup.table.begin());
    return builder.reshape(builder.apply(lookup, {node.inputs[*variable]}, result),
                           builder.shape(node.output()));
  });
}

}  // namespace hexlane::passes

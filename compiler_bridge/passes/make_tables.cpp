#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/compose/tabulate.h"
#include "compiler_bridge/kernels/elements/tables.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {

void make_tables(graph::Graph& graph, const Context&) {
  using namespace graph;
  rewrite_nodes(graph, [](GraphBuilder& builder, const Node& node) -> std::optional<TensorId> {
    const std::vector<const Tensor*> inputs = builder.inputs_of(node);
    const std::optional<Formula> formula = as_formula(node.op, inputs, builder.tensor(node.output()));
    const std::optional<size_t> variable = formula ? kernels::lookup_index(inputs, *formula) : std::nullopt;
    if (!variable) return std::nullopt;
    Lookup lookup;
    std::ranges::copy(tabulate(*formula, inputs), lookup.table.begin());
    return builder.reshape(builder.apply(lookup, {node.inputs[*variable]}, builder.format(node.output())),
                           builder.shape(node.output()));
  });
}

}  // namespace hexlane::passes

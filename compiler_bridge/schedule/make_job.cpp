#include "compiler_bridge/schedule/make_job.h"

#include <utility>

#include "isa/support/error.h"

namespace hexlane::schedule {

Job make_job(graph::Graph& graph, const Machine& machine, Optimisations optimisations) {
  std::vector<LayerPlan> layers;
  for (const graph::Node& node : graph.nodes) {
    if (std::holds_alternative<graph::Reshape>(node.op)) continue;
    layers.push_back({node, at_place(node.describe(), [&] {
                        return kernels::select_kernel({graph, node, machine, optimisations});
                      })});
  }
  std::vector<View> views(graph.tensors.size());
  for (graph::TensorId id = 0; std::cmp_less(id, views.size()); ++id) views[id].root = id;
  for (const graph::Node& node : graph.nodes) {
    if (std::holds_alternative<graph::Reshape>(node.op)) views[node.output()] = views[node.inputs[0]];
  }
  return {graph, std::move(layers), std::move(views), machine, optimisations};
}

}  // namespace hexlane::schedule

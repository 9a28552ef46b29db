#pragma once

#include <map>

#include "compiler_bridge/kernels/moves/move.h"
#include "compiler_bridge/schedule/job/job.h"

namespace hexlane::schedule {

// A job in which tensors can still be put inside others. At first every node but a Reshape is a layer.
class JobDraft {
 public:
  // For roots that are to be roots no longer: where each would lie, all in the same root.
  using Nesting = std::map<graph::TensorId, View>;

  // A box of a move's result that still has to be written.
  struct Remainder {
    kernels::Box box;
    View view;
  };

  JobDraft(graph::Graph& graph, const Machine& machine, Optimisations optimisations,
           std::shared_ptr<CostModel> cost_model, double weight_of_moves);

  const graph::Graph& graph() const { return graph_; }
  const Machine& machine() const { return machine_; }
  View view(graph::TensorId id) const;
  bool is_fixed(graph::TensorId root) const { return roots_[root].is_fixed; }
  int64_t room() const { return machine_.tcm_bytes() / 4 * 3; }  // For activations in TCM.

  // The estimated cycles of a node's own layer, and those that a nesting would add to all the others, which
  // are infinite if one of them cannot take it.
  double cycles_of(size_t node);
  double cycles_added(size_t node, const Nesting& nesting);

  // Puts a nesting and the remainders in place of a move's layer, if that is quicker by estimate.
  void replace_if_quicker(size_t node, const Nesting& nesting, const std::vector<Remainder>& remainders);

  Job finish();

 private:
  using Views = std::map<graph::TensorId, View>;  // That differ from those in force.

  struct Layer {
    size_t node;
    graph::TensorId result;
    std::optional<kernels::Move> move;
    std::map<int64_t, kernels::Kernel> kernels;  // By KernelContext::row_elements.
    bool is_dropped = false;
  };

  struct Root {
    std::vector<graph::TensorId> members;
    Interval life;  // In nodes.
    bool is_fixed = false;
  };

  View view(graph::TensorId id, const Views& views) const;
  std::optional<Views> views_after(const Nesting& nesting) const;
  bool is_in_dram(graph::TensorId root) const;
  int64_t tcm_bytes(graph::TensorId root) const;

  void add(Layer layer);
  Layer remainder_of(size_t node, const Remainder& remainder);
  kernels::Kernel make(const Layer& layer, int64_t row_elements);
  kernels::Kernel* kernel_for(Layer& layer, const Views& views);
  double cycles(Layer& layer, const Views& views);

  // Adds to `live` how the bytes in TCM would change, and returns the life of the root that takes the others.
  Interval merge_lives(const Nesting& nesting, std::vector<int64_t>& live) const;
  double spill_cycles(const Nesting& nesting) const;
  void credit_dropped_nodes(std::vector<LayerPlan>& plans, const std::vector<size_t>& nodes) const;

  graph::Graph& graph_;
  const Machine& machine_;
  Optimisations optimisations_;
  std::shared_ptr<CostModel> cost_model_;
  double weight_of_moves_;
  std::vector<Layer> layers_;
  std::map<size_t, size_t> layer_of_;  // Each node's own.
  Views views_;                        // Of all but the roots.
  std::vector<Root> roots_;            // Those of the graph as it came.
  std::map<graph::TensorId, std::vector<size_t>> users_;
  std::vector<int64_t> live_;  // Bytes of TCM, at each node.
};

}  // namespace hexlane::schedule

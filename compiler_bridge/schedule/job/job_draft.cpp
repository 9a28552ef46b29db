#include "compiler_bridge/schedule/job/job_draft.h"

#include <cmath>
#include <set>
#include <utility>

#include "compiler_bridge/kernels/moves/move_kernels.h"
#include "compiler_bridge/schedule/job/view_costs.h"
#include "isa/support/error.h"

namespace hexlane::schedule {

using graph::TensorId;

JobDraft::JobDraft(graph::Graph& graph, const Machine& machine, Optimisations optimisations,
                   std::shared_ptr<CostModel> cost_model, double weight_of_moves)
    : graph_(graph),
      machine_(machine),
      optimisations_(optimisations),
      cost_model_(std::move(cost_model)),
      weight_of_moves_(weight_of_moves),
      roots_(graph.tensors.size()),
      live_(graph.nodes.size()) {
  for (size_t at = 0; at < graph.nodes.size(); ++at) {
    const graph::Node& node = graph.nodes[at];
    if (std::holds_alternative<graph::Reshape>(node.op)) {
      views_[node.output()] = view(node.inputs[0]);
      continue;
    }
    Layer layer{at, node.output(), kernels::describe_move(graph, node)};
    layer.kernels[0] = make(layer, 0);
    layer_of_[at] = layers_.size();
    add(std::move(layer));
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const TensorId id : *ids) {
        Interval& life = roots_[view(id).root].life;
        life = hull(life, {static_cast<int64_t>(at), static_cast<int64_t>(at) + 1});
      }
    }
  }
  for (const auto* edge : {&graph.inputs, &graph.outputs}) {
    for (const TensorId id : *edge) roots_[view(id).root].is_fixed = true;
  }
  for (TensorId id = 0; std::cmp_less(id, roots_.size()); ++id) {
    roots_[view(id).root].members.push_back(id);
    if (graph.tensors[id].is_constant) roots_[id].is_fixed = true;
    const int64_t bytes = tcm_bytes(id);
    for (int64_t at = roots_[id].life.begin; at < roots_[id].life.end; ++at) live_[at] += bytes;
  }
}

View JobDraft::view(TensorId id) const {
  const auto found = views_.find(id);
  return found == views_.end() ? View{id} : found->second;
}

View JobDraft::view(TensorId id, const Views& views) const {
  const auto found = views.find(id);
  return found == views.end() ? view(id) : found->second;
}

std::optional<JobDraft::Views> JobDraft::views_after(const Nesting& nesting) const {
  Views views;
  for (const auto& [root, place] : nesting) {
    for (const TensorId member : roots_[root].members) {
      const std::optional<View> nested = view(member).within(place, graph_.tensors[member].bytes());
      if (!nested) return std::nullopt;
      views[member] = *nested;
    }
  }
  return views;
}

bool JobDraft::is_in_dram(TensorId root) const {
  return graph_.tensors[root].is_constant || is_fixed(root) || graph_.tensors[root].bytes() > room();
}

int64_t JobDraft::tcm_bytes(TensorId root) const {
  return is_in_dram(root) ? 0 : graph_.tensors[root].bytes();
}

void JobDraft::add(Layer layer) {
  for (const kernels::Operand& operand : layer.kernels[0]->operands)
    users_[operand.tensor].push_back(layers_.size());
  layers_.push_back(std::move(layer));
}

JobDraft::Layer JobDraft::remainder_of(size_t node, const Remainder& remainder) {
  const Layer& whole = layers_[layer_of_.at(node)];
  const graph::Tensor& result = graph_.tensors[whole.result];
  const auto& [start, size] = remainder.box;
  graph::Tensor part =
      graph::Tensor::of(fmt::format("{}#{}", result.name, graph_.tensors.size()), result.format(), size);
  Layer layer{node, graph_.add(std::move(part))};
  if (whole.move) layer.move = whole.move->cut_to(start, size);
  layer.kernels[0] = make(layer, 0);
  return layer;
}

kernels::Kernel JobDraft::make(const Layer& layer, int64_t row_elements) {
  const graph::Node& node = graph_.nodes[layer.node];
  return at_place(node.describe(), [&] {
    if (!layer.move || (row_elements == 0 && layer.result == node.output()))
      return kernels::select_kernel({graph_, node, machine_, optimisations_, *cost_model_, row_elements});
    const graph::Node part{.name = node.name, .outputs = {layer.result}};
    return kernels::make_pitched_move({graph_, part, machine_, optimisations_, *cost_model_, row_elements},
                                      *layer.move);
  });
}

// The usual kernel, or else one that was told the length of the rows. Null if neither suits.
kernels::Kernel* JobDraft::kernel_for(Layer& layer, const Views& views) {
  const auto all_suit = [&](const kernels::Kernel& kernel) {
    return std::ranges::all_of(kernel->operands, [&](const kernels::Operand& operand) {
      return suits(operand, view(operand.tensor, views), machine_);
    });
  };
  kernels::Kernel& usual = layer.kernels[0];
  if (all_suit(usual)) return &usual;
  if (!layer.move && usual->worker != kernels::Worker::kVector) return nullptr;
  for (const kernels::Operand& operand : usual->operands) {
    const View place = view(operand.tensor, views);
    if (place.pitch == 0 || (!layer.move && !operand.takes_pitch)) continue;
    const int64_t row_elements = place.row_bytes / byte_size(graph_.tensors[operand.tensor].type);
    kernels::Kernel& other = layer.kernels[row_elements];
    if (!other) other = make(layer, row_elements);
    if (all_suit(other)) return &other;
  }
  return nullptr;
}

double JobDraft::cycles(Layer& layer, const Views& views) {
  const kernels::Kernel* chosen = kernel_for(layer, views);
  if (chosen == nullptr) return HUGE_VAL;
  const kernels::TiledKernel& kernel = **chosen;
  const TensorId written = view(layer.result, views).root;
  const KernelCosts costs = cost_model_->of(kernel);
  double sum = plain_cycles(costs);
  for (const kernels::Operand& operand : kernel.operands) {
    const View place = view(operand.tensor, views);
    if (graph_.tensors[operand.tensor].is_constant) continue;
    // Cores could not share such a layer by rows.
    if (machine_.cores > 1 && place.root == written && &operand != &kernel.operands.back()) return HUGE_VAL;
    const int64_t bytes =
        element_count(kernels::part_touched(operand, kernel.all_work()).size) * operand.element_bytes;
    if (bytes > 0) sum += added_cycles(costs, bytes, place, is_in_dram(place.root));
  }
  return layer.move ? sum * weight_of_moves_ : sum;
}

double JobDraft::cycles_of(size_t node) { return cycles(layers_[layer_of_.at(node)], {}); }

double JobDraft::cycles_added(size_t node, const Nesting& nesting) {
  const std::optional<Views> views = views_after(nesting);
  if (!views) return HUGE_VAL;
  std::set<size_t> touched;
  for (const auto& [id, place] : *views) touched.insert(users_[id].begin(), users_[id].end());
  double sum = 0;
  for (const size_t at : touched) {
    Layer& layer = layers_[at];
    if (!layer.is_dropped && layer.node != node) sum += cycles(layer, *views) - cycles(layer, {});
  }
  return sum;
}

Interval JobDraft::merge_lives(const Nesting& nesting, std::vector<int64_t>& live) const {
  const auto count = [&](Interval life, int64_t bytes) {
    for (int64_t at = life.begin; at < life.end; ++at) live[at] += bytes;
  };
  const TensorId outer = nesting.begin()->second.root;
  Interval life = roots_[outer].life;
  count(life, -tcm_bytes(outer));
  for (const auto& [root, place] : nesting) {
    count(roots_[root].life, -tcm_bytes(root));
    life = hull(life, roots_[root].life);
  }
  count(life, tcm_bytes(outer));
  return life;
}

// A root lives as long as anything in it. If TCM then overflows, that much is stored and loaded again.
double JobDraft::spill_cycles(const Nesting& nesting) const {
  std::vector<int64_t> live = live_;
  const Interval life = merge_lives(nesting, live);
  const auto excess = [&](const std::vector<int64_t>& bytes) {
    return std::max<int64_t>(0, std::ranges::max(std::span(bytes).subspan(life.begin, life.size())) - room());
  };
  int64_t spilled = excess(live) - excess(live_);
  if (spilled > 0) spilled = std::max(spilled, tcm_bytes(nesting.begin()->second.root));
  return cost::stream_cycles(2 * static_cast<double>(spilled), machine_);
}

void JobDraft::replace_if_quicker(size_t node, const Nesting& nesting,
                                  const std::vector<Remainder>& remainders) {
  std::optional<Views> views = views_after(nesting);
  if (nesting.empty() || !views) return;
  double sum = cycles_added(node, nesting) + spill_cycles(nesting);
  std::vector<Layer> parts;
  for (size_t at = 0; at < remainders.size() && std::isfinite(sum); ++at) {
    Layer& part = parts.emplace_back(remainder_of(node, remainders[at]));
    (*views)[part.result] = remainders[at].view;
    sum += cycles(part, *views);
  }
  if (sum >= cycles_of(node)) return;

  Root& outer = roots_[nesting.begin()->second.root];
  outer.life = merge_lives(nesting, live_);
  for (const auto& [id, place] : *views) {
    views_[id] = place;
    outer.members.push_back(id);
  }
  layers_[layer_of_.at(node)].is_dropped = true;
  for (Layer& part : parts) add(std::move(part));
}

// A node that has no layer is counted with the next that uses its root, or else with the last.
void JobDraft::credit_dropped_nodes(std::vector<LayerPlan>& plans, const std::vector<size_t>& nodes) const {
  std::map<TensorId, std::vector<size_t>> users;
  for (size_t at = 0; at < plans.size(); ++at) {
    for (const kernels::Operand& operand : plans[at].kernel->operands)
      users[view(operand.tensor).root].push_back(at);
  }
  for (const Layer& layer : layers_) {
    if (!layer.is_dropped) continue;
    const std::vector<size_t>& near = users.at(view(layer.result).root);
    const auto next = std::ranges::lower_bound(near, layer.node, {}, [&](size_t at) { return nodes[at]; });
    take_sources(plans[next == near.end() ? near.back() : *next].node, graph_.nodes[layer.node]);
  }
}

Job JobDraft::finish() {
  std::ranges::stable_sort(layers_, {}, &Layer::node);
  std::vector<LayerPlan> plans;
  std::vector<size_t> nodes;
  for (Layer& layer : layers_) {
    if (layer.is_dropped) continue;
    kernels::Kernel* kernel = kernel_for(layer, {});
    ensure(kernel != nullptr, "a layer has no kernel that suits its operands");
    plans.push_back({graph_.nodes[layer.node], std::move(*kernel)});
    plans.back().node.outputs[0] = layer.result;
    nodes.push_back(layer.node);
  }
  credit_dropped_nodes(plans, nodes);
  std::vector<View> views(graph_.tensors.size());
  for (TensorId id = 0; std::cmp_less(id, views.size()); ++id) views[id] = view(id);
  return {graph_, std::move(plans), std::move(views), machine_, optimisations_, cost_model_};
}

}  // namespace hexlane::schedule

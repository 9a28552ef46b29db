// Transposes and reshapes do not run where they stand. Each only changes how its result views the
// tensor that is really in memory, and data moves when some node needs a view laid out densely.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/reordering.h"
#include "compiler_bridge/reference/moves.h"

namespace hexlane::passes {
namespace {

using namespace graph;

struct View {
  TensorId base;
  Factors factors;                  // One or none if the order is the base's own.
  std::vector<std::string> folded;  // Source nodes that no layer has claimed yet.

  bool is_dense() const { return factors.size() < 2; }
};

class LayoutFolder {
 public:
  explicit LayoutFolder(Graph& graph) : graph_(graph) {
    for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) views_.push_back(dense(id));
    wanted_dense_.insert(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : std::views::reverse(graph.nodes)) {
      if (has_trait(node.op, Trait::kFixesLayout) ||
          (is_any_of<Reshape>(node.op) && wanted_dense_.contains(node.output())))
        wanted_dense_.insert(node.inputs.begin(), node.inputs.end());
      if (!is_view(node.op)) claimed_.insert(node.sources.begin(), node.sources.end());
    }
  }

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const TensorId first = node.inputs[0];
      if (std::holds_alternative<Reshape>(node.op)) {
        fold(node, views_[first]);
      } else if (const auto* transpose = std::get_if<Transpose>(&node.op)) {
        fold(node, reordered(first, Shape(graph_.tensors[first].shape), transpose->order));
      } else if (const auto reordering = best_reordering(node)) {
        run_reordered(std::move(node), *reordering);
      } else {
        for (TensorId& input : node.inputs) input = lay_out(input, node);
        emit(std::move(node));
      }
    }
    for (const TensorId output : graph_.outputs) finish_output(output);
  }

 private:
  using CopyKey = std::pair<TensorId, Shape>;

  View dense(TensorId id) const { return {id, merged({{graph_.tensors[id].elements(), 1}})}; }

  static CopyKey key_of(TensorId base, const Factors& factors) {
    CopyKey key{base, {}};
    for (const Factor& factor : factors) key.second.insert(key.second.end(), {factor.size, factor.stride});
    return key;
  }

  void emit(Node node) {
    producers_[node.output()] = graph_.nodes.size();
    graph_.nodes.push_back(std::move(node));
  }

  void claim(const View& view, Node& node, int64_t position = 0) {
    auto at = node.sources.begin() + position;
    for (const std::string& name : view.folded) {
      if (claimed_.insert(name).second) at = node.sources.insert(at, name) + 1;
    }
  }

  TensorId new_tensor(TensorId like, const Shape& shape) {
    const Tensor& model = graph_.tensors[like];
    return graph_.add(
        Tensor::of(fmt::format("{}#{}", model.name, graph_.tensors.size()), model.format(), shape));
  }

  TensorId alias(TensorId from, TensorId to) {
    graph_.nodes.push_back({graph_.tensors[to].name, Reshape{}, {from}, {to}});
    return to;
  }

  // Lets the check find the values of `id` in `holder`.
  void stand_in(TensorId holder, TensorId id, const Factors& view) {
    const StandIn meaning = graph_.tensors[id].stands_in.value_or(StandIn{id, {}});
    if (meaning.view.size() < 2) graph_.tensors[holder].stands_in = StandIn{meaning.source, view};
  }

  void fold(const Node& node, View view) {
    view.folded.insert(view.folded.end(), node.sources.begin(), node.sources.end());
    views_[node.output()] = std::move(view);
  }

  // The values of `id`, seen as having `shape`, with the axes in `order`.
  View reordered(TensorId id, const Shape& shape, const Shape& order) {
    View view = views_[id];
    if (!permuted(view.factors, shape, order)) view = {densely(id), dense(id).factors, view.folded};
    view.factors = permuted(view.factors, shape, order).value_or(Factors{});
    return view;
  }

  // Makes a tensor that holds the base in the order of a view, which has the format of `like`.
  TensorId copy_out(const View& view, TensorId like) {
    const Shape in_memory = memory_order(view.factors);
    Transpose transpose{Shape(in_memory.size())};
    for (int64_t at = 0; at < std::ssize(in_memory); ++at) transpose.order[in_memory[at]] = at;
    const TensorId source = alias(view.base, new_tensor(like, in_order(sizes_of(view.factors), in_memory)));
    const TensorId copy = new_tensor(like, sizes_of(view.factors));
    Node node{
        view.folded.empty() ? graph_.tensors[like].name : view.folded.back(), transpose, {source}, {copy}};
    claim(view, node);
    emit(std::move(node));
    copies_.emplace(key_of(view.base, view.factors), copy);
    return copy;
  }

  bool needs_copy(TensorId base, const Factors& factors) const {
    return factors.size() > 1 && !copies_.contains(key_of(base, factors));
  }

  // A tensor that holds a view of `id` densely. Walking `back` over it gives `id`.
  TensorId densely(const View& view, TensorId id, const Factors& back) {
    if (needs_copy(view.base, view.factors)) stand_in(copy_out(view, id), id, back);
    return view.is_dense() ? view.base : copies_.at(key_of(view.base, view.factors));
  }
  TensorId densely(TensorId id) { return densely(views_[id], id, {}); }

  // The bytes of `base`, with this shape and the format of `like`.
  TensorId relabelled(TensorId base, TensorId like, const Shape& shape) {
    const Tensor& held = graph_.tensors[base];
    if (held.shape == shape && (base == like || held.format() == graph_.tensors[like].format())) return base;
    return alias(base, new_tensor(like, shape));
  }

  // A tensor in memory with the shape, format and values of `id`, for `user`.
  TensorId lay_out(TensorId id, Node& user) {
    const TensorId base = densely(id);
    claim(views_[id], user);
    return relabelled(base, id, Shape(graph_.tensors[id].shape));
  }

  TensorId lay_out(TensorId id, const Shape& shape, const Shape& order, Node& user) {
    const View view = reordered(id, shape, order);
    if (graph_.tensors[id].is_constant) {
      Tensor constant = graph_.tensors[id];
      constant.name += fmt::format("#{}", graph_.tensors.size());
      constant.shape = in_order(shape, order);
      if (!view.is_dense())
        constant.data = Blob(
            reference::elements_through(constant.contents().bytes(), byte_size(constant.type), view.factors));
      return graph_.add(std::move(constant));
    }
    const TensorId base = densely(view, id, view_of_reordered(shape, order));
    claim(view, user);
    return relabelled(base, id, in_order(shape, order));
  }

  // The bytes that have to be copied for a node to run as it stands, or reordered.
  int64_t bytes_to_copy(const Node& node, const Reordering& how) const {
    int64_t bytes = 0;
    for (size_t at = 0; at < node.inputs.size(); ++at) {
      const Tensor& input = graph_.tensors[node.inputs[at]];
      const View& view = views_[node.inputs[at]];
      const auto factors =
          at < how.inputs.size() ? permuted(view.factors, how.inputs[at], how.order) : view.factors;
      if (!input.is_constant && (!factors || needs_copy(view.base, *factors))) bytes += input.bytes();
    }
    const bool is_turned_back = wanted_dense_.contains(node.output()) && !std::ranges::is_sorted(how.order);
    return bytes + (is_turned_back ? graph_.tensors[node.output()].bytes() : 0);
  }

  // On a tie the order in memory wins, since whatever made that order tends to come again.
  std::optional<Reordering> best_reordering(const Node& node) const {
    std::optional<Reordering> best;
    int64_t least = bytes_to_copy(node, {}) + 1;
    std::set<Shape> tried;
    for (size_t leader = 0; leader < node.inputs.size(); ++leader) {
      const View& view = views_[node.inputs[leader]];
      auto reordering = view.is_dense() ? std::nullopt : follow_view(graph_, node, leader, view.factors);
      if (!reordering || std::ranges::is_sorted(reordering->order) || !tried.insert(reordering->order).second)
        continue;
      if (const int64_t bytes = bytes_to_copy(node, *reordering); bytes < least) {
        least = bytes;
        best = std::move(reordering);
      }
    }
    return best;
  }

  void run_reordered(Node node, const Reordering& how) {
    for (size_t at = 0; at < node.inputs.size(); ++at) {
      TensorId& input = node.inputs[at];
      input = at < how.inputs.size() ? lay_out(input, how.inputs[at], how.order, node) : lay_out(input, node);
    }
    const TensorId output = node.output();
    // The axes of a Gather's indices move as one, but stay apart in its result.
    const TensorId result = new_tensor(
        output, is_any_of<Gather>(how.op) ? infer(how.op, graph_.inputs_of(node), graph_.tensors[output])
                                          : in_order(how.output, how.order));
    views_[output] = {result, view_of_reordered(how.output, how.order)};
    stand_in(result, output, views_[output].factors);
    node.op = how.op;
    node.outputs = {result};
    emit(std::move(node));
  }

  // Each output needs bytes of its own, which some node writes.
  void finish_output(TensorId output) {
    const View view = views_[output];
    TensorId base = densely(output);
    const bool is_own = producers_.contains(base) && (base == output || !graph_.is_output(base)) &&
                        output_bases_.insert(base).second;
    if (is_own) {
      Node& producer = graph_.nodes[producers_.at(base)];
      claim(view, producer, std::ssize(producer.sources));
    } else {
      base = copy_out({base, dense(base).factors, view.folded}, output);
      stand_in(base, output, {});
    }
    if (base != output) alias(base, output);
  }

  Graph& graph_;
  std::vector<View> views_;  // Of the tensors that the graph began with.
  std::map<CopyKey, TensorId> copies_;
  std::map<TensorId, size_t> producers_;
  std::set<TensorId> output_bases_;
  std::set<TensorId> wanted_dense_;  // By something that takes them in no other order.
  std::set<std::string> claimed_;
};

}  // namespace

void fold_layouts(Graph& graph, const Context&) { LayoutFolder(graph).run(); }

}  // namespace hexlane::passes

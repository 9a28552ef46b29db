#include "compiler_bridge/precision/narrowing.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "compiler_bridge/precision/encodings.h"
#include "compiler_bridge/precision/float_parts.h"
#include "isa/program/reach.h"
#include "isa/support/integers.h"

namespace hexlane::precision {
namespace {

using namespace graph;

bool stores_alike(const Format& first, const Format& second) {
  return first.type == second.type && first.encoding == second.encoding;
}

// Gives the nearest stored values, but a finite number never becomes an infinity.
struct Rounder {
  Format to;
  bool has_saturated = false;

  double one(double real) {
    if (to.type == DataType::kF16 && std::isfinite(real) && std::abs(real) > kLargestHalf) {
      has_saturated = true;
      real = std::copysign(kLargestHalf, real);
    }
    return to.nearest(real);
  }

  Bytes all(DataType from, const Bytes& array) {
    if (from == DataType::kF32 && to.type == DataType::kF16) return halved(array);
    std::vector<double> values = decode(from, array, std::ssize(array) / byte_size(from));
    for (double& value : values) value = one(value);
    return encode(to.type, values);
  }

  // fp32 is most of a large model.
  Bytes halved(const Bytes& array) {
    Bytes halves(array.size() / 2);
    for (size_t at = 0; at < halves.size(); at += sizeof(uint16_t)) {
      auto value = load_as<float>(&array[2 * at]);
      if (std::abs(value) > kLargestHalf) value = static_cast<float>(one(value));
      store_as(&halves[at], float_to_half(value));
    }
    return halves;
  }
};

class Narrower {
 public:
  Narrower(const Graph& source, const Scheme& scheme, std::vector<bool> can_wait)
      : source_(source),
        scheme_(scheme),
        can_wait_(std::move(can_wait)),
        homes_(source.tensors.size()),
        copies_(source.tensors.size()) {
    can_wait_.resize(source.tensors.size());
    std::iota(homes_.begin(), homes_.end(), 0);
    origins_ = homes_;
  }

  Narrowed run() {
    graph_.nodes.clear();
    for (const Node& node : source_.nodes) add(node);
    return {std::move(graph_), std::move(saturated_), std::move(origins_)};
  }

 private:
  Format format(TensorId id) const { return graph_.tensors[id].format(); }
  bool narrows(TensorId id) const { return scheme_.activation(id).has_value(); }
  Format chosen(TensorId id) const { return scheme_.activation(id).value_or(source_.tensors[id].format()); }

  void note_saturation(const std::string& owner) {
    if (saturated_.empty() || saturated_.back() != owner) saturated_.push_back(owner);
  }

  TensorId add_copy(TensorId origin, Tensor copy) {
    origins_.push_back(origin);
    return graph_.add(std::move(copy));
  }

  TensorId add_like(TensorId id, const Format& to) {
    const Tensor& model = source_.tensors[id];
    return add_copy(id, Tensor::of(fmt::format("{}.{}", model.name, info(to.type).name), to, model.shape));
  }

  void add_convert(TensorId from, TensorId to) {
    const std::string name = fmt::format("{}.to_{}", graph_.tensors[graph_.is_output(to) ? to : from].name,
                                         info(format(to).type).name);
    graph_.nodes.push_back({name, Unary{}, {from}, {to}});
  }

  // Invented values stay a seed, with another palette.
  TensorId add_constant(TensorId id, const Format& to) {
    Tensor constant = source_.tensors[id];
    const Blob& old = source_.tensors[id].contents();
    const int64_t size = byte_size(to.type, constant.elements());
    Rounder rounder{to};
    if (std::optional<Seeded> seeded = old.seeded()) {
      seeded->set_palette(rounder.all(constant.type, seeded->palette));
      constant.data = Blob(*seeded, size);
    } else if (can_wait_[id]) {
      constant.data =
          Blob::deferred(size, [=, from = constant.type] { return Rounder{to}.all(from, old.bytes()); });
    } else {
      constant.data = Blob(rounder.all(constant.type, old.bytes()));
    }
    if (rounder.has_saturated) note_saturation(constant.name);
    constant.set_format(to);
    return add_copy(id, std::move(constant));
  }

  // A tensor that holds the values of one of the source's in this format.
  TensorId in_format(TensorId id, const Format& to) {
    if (stores_alike(format(homes_[id]), to)) return homes_[id];
    for (const TensorId copy : copies_[id]) {
      if (stores_alike(format(copy), to)) return copy;
    }
    if (source_.tensors[id].is_constant) return copies_[id].emplace_back(add_constant(id, to));
    add_convert(homes_[id], copies_[id].emplace_back(add_like(id, to)));
    return copies_[id].back();
  }

  TensorId product_input(const Node& node, size_t input) {
    const TensorId id = node.inputs[input];
    const bool is_bias = input > 1;
    if (is_bias || !scheme_.converts_operands(node)) return homes_[id];
    if (is_weights(source_, node, input)) {
      if (auto weights = scheme_.weights(node)) return add_copy(id, std::move(*weights));
    }
    return in_format(id, scheme_.operand(node, input));
  }

  // The parameters of norms, and the constants of wide arithmetic, stay as they are.
  bool narrows_constants(const Node& node) const {
    if (!has_trait(node.op, Trait::kBroadcasts)) return false;
    if (std::ranges::any_of(source_.inputs_of(node), &Tensor::stays_wide)) return false;
    if (source_.tensors[node.output()].format().is_float()) return narrows(node.output());
    return std::ranges::any_of(node.inputs, [&](TensorId id) { return narrows(id); });
  }

  TensorId new_input(const Node& node, size_t input) {
    const TensorId id = node.inputs[input];
    const Tensor& tensor = source_.tensors[id];
    if (!tensor.format().is_float()) return id;
    if (is_any_of<Custom>(node.op)) return in_format(id, tensor.format());
    if (has_trait(node.op, Trait::kKeepsEncoding) && source_.tensors[node.output()].type == tensor.type)
      return in_format(id, chosen(node.output()));
    if (is_product(node.op)) return product_input(node, input);
    if (tensor.is_constant)
      return narrows_constants(node) ? in_format(id, scheme_.constant(node, input)) : id;
    return only_converts(node.op) ? homes_[id] : in_format(id, chosen(id));
  }

  void restate_values(Node& node, const Format& result) {
    Rounder rounder{result};
    const auto restate = [&](double& value) { value = rounder.one(value); };
    if (auto* pad = std::get_if<Pad>(&node.op)) restate(pad->value);
    if (OutputStage* stage = output_stage(node.op)) {
      if (std::isfinite(stage->lowest)) restate(stage->lowest);
      if (std::isfinite(stage->highest)) restate(stage->highest);
    }
    if (is_of_kind<Unary>(node.op, Unary::Kind::kCast)) node.op = Unary{};
    if (is_of_kind<Unary>(node.op, Unary::Kind::kClamp) && result.is_float()) {
      restate(std::get<Unary>(node.op).alpha);
      restate(std::get<Unary>(node.op).beta);
    }
    if (rounder.has_saturated) note_saturation(node.name);
  }

  void add(const Node& old) {
    Node node = old;
    for (size_t input = 0; input < old.inputs.size(); ++input) node.inputs[input] = new_input(old, input);
    const TensorId id = old.output();
    const bool is_output = source_.is_output(id);
    if (narrows(id) && !(is_output && only_converts(old.op))) {
      if (is_output) homes_[id] = add_like(id, chosen(id));
      graph_.tensors[homes_[id]].set_format(chosen(id));
      node.outputs = {homes_[id]};
      restate_values(node, chosen(id));
    }
    const Format result = format(node.output());
    const bool changes_nothing = only_converts(node.op) || is_idle_clamp(node.op, result);
    if (narrows(id) && changes_nothing && format(node.inputs[0]) == result) node.op = Reshape{};
    if (const auto input = scheme_.only_relabels(old)) {
      node.op = Reshape{};
      node.inputs = {node.inputs[*input]};
    }
    graph_.nodes.push_back(std::move(node));
    if (homes_[id] != id) add_convert(homes_[id], id);
  }

  const Graph& source_;
  const Scheme& scheme_;
  std::vector<bool> can_wait_;
  Graph graph_ = source_;
  std::vector<TensorId> homes_;  // Where each tensor of the source is first written.
  std::vector<std::vector<TensorId>> copies_;
  std::vector<TensorId> origins_;
  std::vector<std::string> saturated_;
};

}  // namespace

Narrowed narrow(const Graph& graph, const Scheme& scheme, std::vector<bool> can_wait) {
  return Narrower(graph, scheme, std::move(can_wait)).run();
}

}  // namespace hexlane::precision

#include "compiler_bridge/precision/effects.h"

#include <cmath>
#include <ranges>

#include "compiler_bridge/precision/float_parts.h"

namespace hexlane::precision {
namespace {

using namespace graph;

// Scaled by less, a value beyond fp16 could come back to where a sigmoid or a softmax tells it from infinity.
constexpr double kLeastFactorThatKeepsHuge = 0x1p-8;

// Scaled by more, a faint value could come to matter beside ordinary ones.
constexpr double kGreatestFactorThatKeepsFaint = 0x1p8;

constexpr Effects kHarmless{};
constexpr Effects kSpoiling{Harm::kSpoils, Harm::kSpoils};

Effects mirrored(const Effects& effects) { return {effects.below, effects.above}; }
Harm if_kept(Harm harm) { return std::min(harm, Harm::kIfKept); }
Effects if_kept(const Effects& effects) { return {if_kept(effects.above), if_kept(effects.below)}; }
Effects of_greatest(const Effects& result) { return {result.above, if_kept(result.below)}; }

class EffectFinder {
 public:
  EffectFinder(const Graph& graph, const std::vector<Reach>& constants)
      : graph_(graph), constants_(constants), effects_(graph.tensors.size()), is_flag_(effects_.size()) {}

  std::vector<Effects> run() {
    for (const Node& node : graph_.nodes) {
      is_flag_[node.output()] = (only_converts(node.op) || has_trait(node.op, Trait::kKeepsOrder)) &&
                                (is_flag_[node.inputs[0]] || tensor(node, 0).type == DataType::kBool);
    }
    for (const TensorId output : graph_.outputs) effects_[output] = {Harm::kSpoils, Harm::kSpoils, true};
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      for (size_t input = 0; input < node.inputs.size(); ++input) {
        const Effects harm = std::visit([&](const auto& op) { return harm_in(op, node, input); }, node.op);
        Effects& all = effects_[node.inputs[input]];
        all = {std::max(all.above, harm.above), std::max(all.below, harm.below),
               all.needs_digits || needs_digits(node, input),
               all.is_angle || is_of_kind<Unary>(node, Unary::Kind::kSin) ||
                   is_of_kind<Unary>(node, Unary::Kind::kCos)};
      }
    }
    return std::move(effects_);
  }

 private:
  const Tensor& tensor(const Node& node, size_t input) const { return graph_.tensors[node.inputs[input]]; }
  const Effects& result(const Node& node) const { return effects_[node.output()]; }

  Effects harm_in(const Unary& op, const Node& node, size_t) const {
    using enum Unary::Kind;
    const Effects& next = result(node);
    const Format format = graph_.tensors[node.output()].format();
    const auto behind = [](double bound, Harm harm) {
      return std::abs(bound) < kLargestHalf ? Harm::kNone : harm;
    };
    switch (op.kind) {
      case kConvert:
      case kCast:
        if (format.is_float()) return next;
        if (format.is_plain()) return format.type == DataType::kBool ? kHarmless : kSpoiling;
        return {behind(format.real(format.nearest(kInfinity)), Harm::kSpoils),
                behind(format.real(format.nearest(-kInfinity)), Harm::kSpoils)};
      case kClamp: return {behind(op.beta, next.above), behind(op.alpha, next.below)};
      case kRelu:
      case kSoftplus:
      case kElu:
      case kExp: return {next.above, Harm::kNone};
      case kNegate: return mirrored(next);
      case kAbs: return {next.above, next.above};
      default: return has_trait(op, Trait::kLevelsOff) ? kHarmless : kSpoiling;
    }
  }

  Effects harm_in_factor(const Node& node, size_t input, bool divides) const {
    const Tensor& other = tensor(node, 1 - input);
    // A huge constant factor is a mask, and what it scales is 0 or 1.
    if (!other.is_constant)
      return !divides && (tensor(node, input).is_constant || is_flag_[node.inputs[1 - input]]) ? result(node)
                                                                                               : kSpoiling;
    const Reach& reach = constants_[node.inputs[1 - input]];
    if (other.elements() > 1 || (divides ? 1 / reach.peak() : reach.peak()) < kLeastFactorThatKeepsHuge)
      return kSpoiling;
    return reach.up > 0 ? result(node) : mirrored(result(node));
  }

  Effects harm_in(const Binary& op, const Node& node, size_t input) const {
    using enum Binary::Kind;
    const bool is_constant = tensor(node, input).is_constant;
    const Reach& bound = constants_[node.inputs[is_constant ? input : 1 - input]];
    const bool has_bound = is_constant || tensor(node, 1 - input).is_constant;
    const auto in_maximum = [&](const Effects& next, double depth) {
      const bool cuts_off = has_bound && (is_constant || depth < kLargestHalf);
      return cuts_off ? Effects{next.above, Harm::kNone} : of_greatest(next);
    };
    if (op.gives_bool()) {
      // A mask still equals the constant that it is made from, since both saturate.
      if (has_bound && bound.down >= kHugeValue) return {is_constant ? Harm::kSpoils : Harm::kNone};
      return has_bound && bound.peak() < kLargestHalf ? kHarmless : kSpoiling;
    }
    switch (op.kind) {
      case kAdd: return result(node);
      case kSubtract: return input == 0 ? result(node) : mirrored(result(node));
      case kMultiply: return harm_in_factor(node, input, false);
      case kDivide: return input == 0 ? harm_in_factor(node, input, true) : kSpoiling;
      case kMaximum: return in_maximum(result(node), bound.down);
      case kMinimum: return mirrored(in_maximum(mirrored(result(node)), bound.up));
      default: return kSpoiling;
    }
  }

  Effects harm_in(const Softmax& op, const Node& node, size_t) const {
    return {Harm::kSpoils, op.takes_log ? result(node).below : Harm::kNone};
  }

  Effects harm_in(const Reduce& op, const Node& node, size_t) const {
    if (op.kind == Reduce::Kind::kMax) return of_greatest(result(node));
    return op.kind == Reduce::Kind::kMin ? mirrored(of_greatest(mirrored(result(node)))) : kSpoiling;
  }

  Effects harm_in(const Pool& op, const Node& node, size_t) const {
    return op.kind == Pool::Kind::kMax ? of_greatest(result(node)) : kSpoiling;
  }

  static Effects harm_in(const ArgMax& op, const Node&, size_t) {
    const Effects of_argmax{Harm::kSpoils, Harm::kNone};
    return op.finds_least ? mirrored(of_argmax) : of_argmax;
  }

  template <typename Other>
  Effects harm_in(const Other&, const Node& node, size_t) const {
    if (has_trait(node.op, Trait::kDropsValues)) return if_kept(result(node));
    return only_moves(node.op) ? result(node) : kSpoiling;
  }

  bool needs_digits(const Node& node, size_t input) const {
    using enum Binary::Kind;
    const Format format = graph_.tensors[node.output()].format();
    if (has_pole(node, input) || has_gaps(node.op) || has_trait(node.op, Trait::kIgnoresScale) ||
        format.type == DataType::kBool)
      return true;
    const bool divides = is_of_kind<Binary>(node, kDivide);
    if (is_product(node.op) || divides || is_of_kind<Binary>(node, kMultiply)) {
      if (input > 1) return false;
      const double peak = constants_[node.inputs[1 - input]].peak();
      return (divides ? 1 / peak : peak) > kGreatestFactorThatKeepsFaint ||
             (node.inputs.size() == 2 && result(node).needs_digits);
    }
    const bool mixes_in_others = node.inputs.size() > 1 && !is_any_of<Gather>(node.op);
    const auto bounds = clamp_bounds(node.op);
    const bool loses_small =
        has_trait(node.op, Trait::kLosesSmall) || (bounds && bounds->first > kLeastNormalHalf);
    return !mixes_in_others && !loses_small && result(node).needs_digits;
  }

  const Graph& graph_;
  const std::vector<Reach>& constants_;
  std::vector<Effects> effects_;
  std::vector<bool> is_flag_;  // A bool that was cast to a number.
};

}  // namespace

std::vector<Reach> constant_reaches(const Graph& graph, const std::vector<bool>& is_ordinary) {
  std::vector<Reach> reaches(graph.tensors.size());
  const std::vector<int> uses = graph.use_counts();
  for (size_t id = 0; id < reaches.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    if (uses[id] == 0 || !tensor.is_constant || !tensor.format().is_float()) continue;
    is_ordinary[id] ? reaches[id].add(std::array{1.0})
                    : reaches[id].add(tensor.type, tensor.contents().view());
  }
  return reaches;
}

std::vector<Effects> find_effects(const Graph& graph, const std::vector<Reach>& constants) {
  return EffectFinder(graph, constants).run();
}

bool has_pole(const Node& node, size_t input) {
  if (is_of_kind<Binary>(node, Binary::Kind::kDivide)) return input == 1;
  if (is_of_kind<Binary>(node, Binary::Kind::kPower)) return input == 0;
  return has_trait(node.op, Trait::kHasPole);
}

}  // namespace hexlane::precision

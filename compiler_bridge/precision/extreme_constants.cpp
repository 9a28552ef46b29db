#include "compiler_bridge/precision/extreme_constants.h"

#include <cmath>
#include <ranges>

namespace hexlane::precision {
namespace {

using namespace graph;

constexpr Range kOrdinaryValues{0, 0};

Range beyond_half(const Range& range) {
  return {range.low < -kLargestHalf ? range.low : 0, range.high > kLargestHalf ? range.high : 0};
}

Range scaled(const Range& range, double factor) {
  if (factor == 0 || !std::isfinite(factor)) return kOrdinaryValues;
  return factor > 0 ? Range{range.low * factor, range.high * factor}
                    : Range{range.high * factor, range.low * factor};
}

class HugeFollower {
 public:
  HugeFollower(const Graph& graph, const std::vector<Reach>& constants)
      : graph_(graph), constants_(constants), huge_(constants.size()) {
    std::ranges::transform(constants, huge_.begin(), [](const Reach& reach) {
      return beyond_half({reach.has_minus_infinity && reach.down <= kLargestHalf ? -kInfinity : -reach.down,
                          reach.has_plus_infinity && reach.up <= kLargestHalf ? kInfinity : reach.up});
    });
  }

  std::vector<Range> run() {
    for (const Node& node : graph_.nodes) {
      if (!graph_.tensors[node.output()].format().is_float()) continue;
      huge_[node.output()] =
          beyond_half(std::visit([&](const auto& op) { return after(op, node); }, node.op));
    }
    return std::move(huge_);
  }

 private:
  const Range& huge(const Node& node, size_t input) const { return huge_[node.inputs[input]]; }
  bool is_constant(const Node& node, size_t input) const {
    return graph_.tensors[node.inputs[input]].is_constant;
  }

  Range of_inputs(const Node& node, size_t first = 0) const {
    Range all = kOrdinaryValues;
    for (size_t input = first; input < node.inputs.size(); ++input) all.add(huge(node, input));
    return all;
  }

  // The value of greatest size that an input is expected to have.
  double extreme(const Node& node, size_t input) const {
    const Reach& reach = constants_[node.inputs[input]];
    const Range range = huge(node, input).magnitude() > 0 ? huge(node, input) : Range{-reach.down, reach.up};
    if (range.magnitude() == 0) return 1;
    return range.high > -range.low ? range.high : range.low;
  }

  Range times(const Node& node) const {
    Range both = scaled(huge(node, 0), extreme(node, 1));
    both.add(scaled(huge(node, 1), extreme(node, 0)));
    return both;
  }

  Range after(const Unary& op, const Node& node) const {
    using enum Unary::Kind;
    const Range& x = huge(node, 0);
    switch (op.kind) {
      case kClamp: return x.within({std::min(op.alpha, op.beta), op.beta});
      case kNegate: return scaled(x, -1);
      case kAbs: return {0, x.magnitude()};
      case kSquare: return {0, x.magnitude() * x.magnitude()};
      case kSqrt: return {0, std::sqrt(x.high)};
      default:
        if (has_trait(op, Trait::kRectifies)) return {0, x.high};
        return has_trait(op, Trait::kKeepsHuge) ? x : kOrdinaryValues;
    }
  }

  Range after(const Binary& op, const Node& node) const {
    using enum Binary::Kind;
    const Range& a = huge(node, 0);
    const Range& b = huge(node, 1);
    switch (op.kind) {
      case kSubtract: return {std::min(a.low, -b.high), std::max(a.high, -b.low)};
      case kMultiply: return times(node);
      case kDivide:
        return scaled(a.magnitude() > 0 || !is_constant(node, 1) ? a : Range{0, 1}, 1 / extreme(node, 1));
      case kMinimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
      case kMaximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
      default: return of_inputs(node);
    }
  }

  Range after(const Softmax& op, const Node& node) const {
    return {op.takes_log ? -huge(node, 0).magnitude() : 0, 0};
  }

  Range after(const Pad& op, const Node& node) const {
    Range padded = huge(node, 0);
    padded.add({op.value, op.value});
    return padded;
  }

  template <typename Other>
  Range after(const Other&, const Node& node) const {
    if (is_any_of<Norm>(node.op)) return of_inputs(node, 1);
    if (!is_product(node.op)) return of_inputs(node);
    const double size = times(node).magnitude();
    Range sums = of_inputs(node, 2);
    sums.add({-size, size});
    return sums;
  }

  const Graph& graph_;
  const std::vector<Reach>& constants_;
  std::vector<Range> huge_;
};

bool is_tiny(double size) { return size > 0 && size < kLeastNormalHalf; }

class ConstantWidener {
 public:
  ConstantWidener(const Graph& graph, const FloatParts& parts, const std::vector<Reach>& constants,
                  const std::vector<Effects>& effects)
      : graph_(graph), parts_(parts), constants_(constants), effects_(effects) {}

  Widening run() {
    keep_huge_values();
    keep_floors();
    return std::move(widening_);
  }

 private:
  void widen(TensorId id) {
    if (parts_.narrows(id)) widening_.insert({true, parts_.groups.leader(id)});
  }

  // An infinity is the same in fp16.
  void keep_huge_values() {
    const std::vector<Range> huge = follow_huge_constants(graph_, constants_);
    const auto is_spoilt = [&](TensorId id) {
      const auto spoils = [](double end, Harm harm) {
        return end != 0 && std::isfinite(end) && harm != Harm::kNone;
      };
      return spoils(huge[id].low, effects_[id].below) || spoils(huge[id].high, effects_[id].above);
    };
    const auto is_lost = [&](TensorId id) {
      return is_spoilt(id) || (constants_[id].signs(0)[Watch::kFaint] && effects_[id].needs_digits);
    };
    for (const Node& node : graph_.nodes) {
      const bool is_faint = is_product(node.op) && node.inputs.size() == 2 &&
                            constants_[node.inputs[1]].signs(0)[Watch::kFaint];
      if (is_spoilt(node.output()) || (is_faint && effects_[node.output()].needs_digits))
        widen(node.output());
      if (is_narrowed_product(node, parts_) && (is_lost(node.inputs[0]) || is_lost(node.inputs[1])))
        widening_.insert({false, node.output()});
      if (!is_any_of<Binary>(node.op) || !(parts_.narrows(node.inputs[0]) || parts_.narrows(node.inputs[1])))
        continue;
      for (const TensorId id : node.inputs) {
        const Tensor& constant = graph_.tensors[id];
        const bool is_single_factor = constant.elements() == 1 && !std::get<Binary>(node.op).gives_bool();
        if (constant.is_constant && !is_single_factor && is_lost(id)) widening_.insert({true, id});
      }
    }
  }

  bool is_floor(const Node& node) const {
    if (const auto bounds = clamp_bounds(node.op)) return is_tiny(bounds->first);
    const bool can_be = is_of_kind<Binary>(node, Binary::Kind::kAdd) ||
                        is_of_kind<Binary>(node, Binary::Kind::kMaximum) || is_any_of<Select>(node.op);
    return can_be &&
           std::ranges::any_of(node.inputs, [&](TensorId id) { return is_tiny(constants_[id].peak()); });
  }

  // Whether a value near zero in its inputs is still one in its result.
  static bool keeps_small_values(const Node& node) {
    return only_moves(node.op) || has_trait(node.op, Trait::kKeepsSmall);
  }

  // A floor shows that the author expects values down to it, so what goes into it is widened too, back to
  // the last sum.
  void keep_floors() {
    std::vector<bool> meets_pole(graph_.tensors.size());
    std::vector<bool> meets_floor(graph_.tensors.size());
    std::vector<bool> has_floor(graph_.tensors.size());
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      const TensorId result = node.output();
      has_floor[result] = meets_pole[result] && is_floor(node);
      const bool sums =
          is_of_kind<Binary>(node, Binary::Kind::kAdd) || is_of_kind<Binary>(node, Binary::Kind::kSubtract);
      if (meets_floor[result]) widen(result);
      for (size_t input = 0; input < node.inputs.size(); ++input) {
        const TensorId id = node.inputs[input];
        if (has_pole(node, input) || (meets_pole[result] && keeps_small_values(node))) meets_pole[id] = true;
        if (parts_.narrows(id) &&
            (has_floor[result] || (meets_floor[result] && keeps_small_values(node) && !sums)))
          meets_floor[id] = true;
      }
    }
    for (const TensorId input : graph_.inputs) {
      if (meets_floor[input]) widen(input);
    }
    for (const Node& node : graph_.nodes) {
      const TensorId result = node.output();
      const bool reads_floor = std::ranges::any_of(node.inputs, [&](TensorId id) { return has_floor[id]; });
      const bool divides = is_of_kind<Binary>(node, Binary::Kind::kDivide);
      if (reads_floor && meets_pole[result] && keeps_small_values(node) && !divides) has_floor[result] = true;
      if (has_floor[result] || (reads_floor && inverts(node))) widen(result);
    }
  }

  // Its result is huge where its input is tiny.
  bool inverts(const Node& node) const {
    if (is_of_kind<Binary>(node, Binary::Kind::kDivide)) return graph_.tensors[node.inputs[0]].is_constant;
    if (is_of_kind<Binary>(node, Binary::Kind::kPower)) return constants_[node.inputs[1]].down > 0;
    return has_pole(node, 0) && !is_of_kind<Unary>(node, Unary::Kind::kLog);
  }

  const Graph& graph_;
  const FloatParts& parts_;
  const std::vector<Reach>& constants_;
  const std::vector<Effects>& effects_;
  Widening widening_;
};

}  // namespace

std::vector<Range> follow_huge_constants(const Graph& graph, const std::vector<Reach>& constants) {
  return HugeFollower(graph, constants).run();
}

Widening widen_for_constants(const Graph& graph, const FloatParts& parts, const std::vector<Reach>& constants,
                             const std::vector<Effects>& effects) {
  return ConstantWidener(graph, parts, constants, effects).run();
}

}  // namespace hexlane::precision

#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "compiler_bridge/passes/producers.h"
#include "compiler_bridge/passes/tidy_exports.h"

namespace hexlane::passes {
namespace {

using namespace graph;
using enum Unary::Kind;
using enum Binary::Kind;

// How many steps of arithmetic may lie between the parts of a formula.
constexpr int kMaxSteps = 5;

// In x and one other tensor: from the powers of the two to the coefficient.
using Polynomial = std::map<std::array<int, 2>, double>;

// An activation that is x (constant + factor * gate(a polynomial in x)).
struct Gated {
  Unary::Kind activation;
  Unary gate;
  Polynomial argument;
  Polynomial whole;
};

std::vector<Gated> gated_activations() {
  const double root = std::sqrt(2 / std::numbers::pi);
  const Polynomial x{{{1, 0}, 1}};
  const Polynomial product{{{1, 1}, 1}};
  const Polynomial mean{{{1, 0}, 0.5}, {{1, 1}, 0.5}};
  return {{kGelu, {kErf}, {{{1, 0}, 1 / std::numbers::sqrt2}}, mean},
          {kGeluTanh, {kTanh}, {{{1, 0}, root}, {{3, 0}, 0.044715 * root}}, mean},
          {kSilu, {kSigmoid}, x, product},
          {kHardSwish, {kHardSigmoid, 1.0 / 6, 0.5}, x, product}};
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b) product[{left[0] + right[0], left[1] + right[1]}] += first * second;
  }
  return product;
}

class Recogniser {
 public:
  explicit Recogniser(Graph& graph) : graph_(graph), producers_(graph), uses_(graph.use_counts()) {}

  void visit(Node& node) {
    if (!is_any_of<Binary>(node.op) || !tensor(node.output()).format().is_float()) return;
    // Constants are written to the precision of their type, or to a few digits.
    tolerance_ = tensor(node.output()).type == DataType::kF16 ? 2e-3 : 2e-5;
    for (size_t side = 0; side < 2; ++side) {
      const TensorId a = node.inputs[side];
      const TensorId b = node.inputs[1 - side];
      if (extend_norm(node, a, b) || find_norm(node, a, b)) return;
    }
    if (is_of_kind<Binary>(node, kMultiply)) find_activation(node);
    if (is_of_kind<Binary>(node, kSubtract)) find_log_softmax(node);
  }

 private:
  const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }

  // Only through floats: a quantised step in between is part of the model's meaning.
  const Node* producer(TensorId id) const {
    return tensor(id).format().is_float() ? producers_.of(id) : nullptr;
  }

  template <typename Op>
  const Node* producer(TensorId id, typename Op::Kind kind) const {
    const Node* node = producer(id);
    return node != nullptr && is_of_kind<Op>(*node, kind) ? node : nullptr;
  }

  std::optional<double> number(TensorId id) const {
    if (!tensor(id).data || tensor(id).elements() != 1) return std::nullopt;
    return tensor(id).real_values()[0];
  }

  bool is_near(double a, double b) const { return std::abs(a - b) <= tolerance_ * std::abs(b); }

  bool is_near(const std::optional<Polynomial>& found, const Polynomial& wanted) const {
    return found && std::ranges::equal(*found, wanted, [&](const auto& a, const auto& b) {
             return a.first == b.first && is_near(a.second, b.second);
           });
  }

  std::optional<Polynomial> polynomial(TensorId id, TensorId x, TensorId other, int steps = kMaxSteps) const {
    if (id == x || id == other) return Polynomial{{{id == x ? 1 : 0, id == x ? 0 : 1}, 1}};
    if (const auto value = number(id)) return Polynomial{{{0, 0}, *value}};
    const Node* node = producer(id);
    if (node == nullptr || steps == 0 || !has_trait(node->op, Trait::kRealArithmetic)) return std::nullopt;
    std::optional<Polynomial> a = polynomial(node->inputs[0], x, other, steps - 1);
    if (!a) return std::nullopt;
    if (is_of_kind<Unary>(*node, kSquare)) return *a * *a;
    if (!is_any_of<Binary>(node->op)) return std::nullopt;
    const std::optional<double> constant = number(node->inputs[1]);
    if (constant == 3 && is_of_kind<Binary>(*node, kPower) && a->size() == 1) return *a * *a * *a;
    if (constant && is_of_kind<Binary>(*node, kDivide)) return *a * Polynomial{{{0, 0}, 1 / *constant}};
    const std::optional<Polynomial> b = polynomial(node->inputs[1], x, other, steps - 1);
    if (b && is_of_kind<Binary>(*node, kMultiply)) return *a * *b;
    if (!b || !is_of_kind<Binary>(*node, kAdd)) return std::nullopt;
    for (const auto& [powers, coefficient] : *b) (*a)[powers] += coefficient;
    return a;
  }

  void collect_terms(TensorId id, int steps, std::set<TensorId>& terms) const {
    terms.insert(id);
    const Node* node = producer(id);
    if (node == nullptr || steps == 0 || !is_any_of<Binary>(node->op)) return;
    for (const TensorId input : node->inputs) collect_terms(input, steps - 1, terms);
  }

  void find_activation(Node& node) {
    std::set<TensorId> terms;
    collect_terms(node.output(), 3, terms);
    for (const Gated& form : activations_) {
      for (const TensorId gated : terms) {
        const Node* gate = producer<Unary>(gated, form.gate.kind);
        if (gate == nullptr) continue;
        const auto& op = std::get<Unary>(gate->op);
        if (!is_near(op.alpha, form.gate.alpha) || !is_near(op.beta, form.gate.beta)) continue;
        for (const TensorId x : terms) {
          if (is_near(polynomial(gate->inputs[0], x, x), form.argument) &&
              is_near(polynomial(node.output(), x, gated), form.whole) &&
              replace(node, Unary{form.activation}, {x}))
            return;
        }
      }
    }
  }

  // The x of 1 / x.
  std::optional<TensorId> inverted(TensorId id) const {
    if (const Node* node = producer<Unary>(id, kReciprocal)) return node->inputs[0];
    const Node* node = producer<Binary>(id, kDivide);
    return node != nullptr && number(node->inputs[0]) == 1 ? std::optional(node->inputs[1]) : std::nullopt;
  }

  std::optional<TensorId> squared(TensorId id) const {
    if (const Node* node = producer<Unary>(id, kSquare)) return node->inputs[0];
    const Node* node = producer<Binary>(id, kMultiply);
    return node != nullptr && node->inputs[0] == node->inputs[1] ? std::optional(node->inputs[0])
                                                                 : std::nullopt;
  }

  // The x of x less its mean, or its maximum, over these axes.
  std::optional<TensorId> centred(TensorId id, const std::vector<int64_t>& axes,
                                  Reduce::Kind kind = Reduce::Kind::kMean) const {
    const Node* difference = producer<Binary>(id, kSubtract);
    const Node* centre = difference == nullptr ? nullptr : producer<Reduce>(difference->inputs[1], kind);
    if (centre == nullptr || centre->inputs[0] != difference->inputs[0] ||
        std::get<Reduce>(centre->op).axes != axes)
      return std::nullopt;
    return centre->inputs[0];
  }

  // x - log(sum(exp(x))), where x may have had its maximum taken off.
  void find_log_softmax(Node& node) {
    const TensorId x = node.inputs[0];
    const Node* log = producer<Unary>(node.inputs[1], kLog);
    const Node* sum = log == nullptr ? nullptr : producer<Reduce>(log->inputs[0], Reduce::Kind::kSum);
    const Node* exp = sum == nullptr ? nullptr : producer<Unary>(sum->inputs[0], kExp);
    if (exp == nullptr || exp->inputs[0] != x) return;
    const std::vector<int64_t>& axes = std::get<Reduce>(sum->op).axes;
    if (axes.size() == 1)
      replace(node, Softmax{axes[0], 1, true}, {centred(x, axes, Reduce::Kind::kMax).value_or(x)});
  }

  // x / sqrt(mean(x^2) + epsilon), where x may have been centred.
  bool find_norm(Node& node, TensorId x, TensorId other) {
    std::optional<TensorId> divisor;
    if (is_of_kind<Binary>(node, kDivide) && other == node.inputs[1]) divisor = other;
    if (is_of_kind<Binary>(node, kMultiply)) divisor = inverted(other);
    const Node* root = divisor ? producer<Unary>(*divisor, kSqrt) : nullptr;
    const Node* sum = root == nullptr ? nullptr : producer<Binary>(root->inputs[0], kAdd);
    if (sum == nullptr) return false;
    const size_t side = number(sum->inputs[0]) ? 0 : 1;
    const double epsilon = number(sum->inputs[side]).value_or(-1);
    const Node* mean = producer<Reduce>(sum->inputs[1 - side], Reduce::Kind::kMean);
    const std::optional<TensorId> base = mean == nullptr ? std::nullopt : squared(mean->inputs[0]);
    if (!base || !(epsilon >= 0)) return false;
    const std::vector<int64_t>& axes = std::get<Reduce>(mean->op).axes;
    if (axes.empty() || axes.back() - axes[0] + 1 != std::ssize(axes)) return false;
    const std::optional<TensorId> uncentred = centred(x, axes);
    if (uncentred ? centred(*base, axes) != uncentred : *base != x) return false;
    return replace(node, Norm{axes[0], axes.back() + 1, epsilon, uncentred.has_value()},
                   {uncentred.value_or(x)});
  }

  // A norm without a scale takes a constant factor, and one with a scale takes an addend.
  bool extend_norm(Node& node, TensorId normed, TensorId parameter) {
    const Node* norm = producer(normed);
    if (norm == nullptr || !is_any_of<Norm>(norm->op) || uses_[normed] != 1 ||
        !tensor(parameter).is_constant || norm->inputs.size() > 2 ||
        !is_of_kind<Binary>(node, norm->inputs.size() == 1 ? kMultiply : kAdd))
      return false;
    std::vector<TensorId> inputs = norm->inputs;
    inputs.push_back(parameter);
    return replace(node, norm->op, inputs);
  }

  void take_sources_back_to(TensorId x, Node& node, const Node& step) const {
    for (const TensorId input : step.inputs) {
      const Node* before = input == x ? nullptr : producers_.of(input);
      if (before == nullptr) continue;
      take_sources_back_to(x, node, *before);
      take_sources(node, *before);
    }
  }

  bool replace(Node& node, const Operator& op, const std::vector<TensorId>& inputs) {
    if (tensor(inputs[0]).shape != tensor(node.output()).shape) return false;
    take_sources_back_to(inputs[0], node, node);
    node.op = op;
    node.inputs = inputs;
    return true;
  }

  Graph& graph_;
  Producers producers_;
  std::vector<int> uses_;
  std::vector<Gated> activations_ = gated_activations();
  double tolerance_ = 0;
};

}  // namespace

void recognise_formulas(Graph& graph) {
  Recogniser recogniser(graph);
  for (Node& node : graph.nodes) recogniser.visit(node);
  drop_unused(graph);
}

}  // namespace hexlane::passes

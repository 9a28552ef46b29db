#include "compiler_bridge/kernels/fixed/fixed_sum.h"

#include <algorithm>
#include <cmath>

namespace hexlane::kernels {
namespace {

using MaybeSum = std::optional<FixedSum>;

// A value that is read twice is written out twice, so a sum could grow without bound.
constexpr size_t kMostTerms = 12;

size_t terms_in(const FixedSum& sum) {
  size_t terms = 0;
  for (const auto& product : sum.products) terms += 1 + terms_in(product.factor);
  for (const auto& clamp : sum.clamps) terms += 1 + terms_in(clamp.inner);
  return terms;
}

ByChannel everywhere(const FixedSum& like, double value) {
  ByChannel values(value, like.constant.size());
  return values;
}

FixedSum times(const FixedSum& sum, double factor) { return sum * everywhere(sum, factor); }

bool is_line(const FixedSum& sum) {
  return sum.clamps.empty() && sum.products.size() == 1 && sum.products[0].factor.is_constant();
}

// One side of a multiplication has to be an input, since two wide values would need twice the width again.
MaybeSum product_of(const FixedSum& a, const FixedSum& b) {
  if (a.is_constant() || b.is_constant()) return b.is_constant() ? a * b.constant : b * a.constant;
  if (!is_line(b)) return is_line(a) ? product_of(b, a) : std::nullopt;
  const FixedSum::Product& line = b.products[0];
  FixedSum result{.constant = everywhere(a, 0)};
  result.products.push_back({line.input, line.least, a * line.factor.constant});
  if (b.constant.min() != 0 || b.constant.max() != 0) result = result + a * b.constant;
  return result;
}

struct SumWriter {
  bool is_steady;

  FixedSum clamped(FixedSum sum, double low, double high) const {
    const FixedSum::Range range = sum.range();
    if (!is_steady && range.low.min() >= low && range.high.max() <= high) return sum;
    FixedSum result{.constant = everywhere(sum, 0)};
    if (sum.products.empty() && sum.clamps.size() == 1) {
      const FixedSum::Clamp& old = sum.clamps[0];
      FixedSum::Clamp both{old.inner + sum.constant, old.low + sum.constant, old.high + sum.constant};
      for (ByChannel* bounds : {&both.low, &both.high}) {
        for (double& bound : *bounds) bound = std::clamp(bound, low, high);
      }
      result.clamps.push_back(std::move(both));
    } else {
      result.clamps.push_back({sum, everywhere(sum, low), everywhere(sum, high)});
    }
    return result;
  }

  FixedSum positive_part(const FixedSum& sum) const { return clamped(sum, 0, graph::kInfinity); }

  // x where it is positive, and `slope` times x elsewhere.
  FixedSum bent_at_zero(const FixedSum& x, const ByChannel& slope) const {
    return x * slope + positive_part(x) * ByChannel(1.0 - slope);
  }

  MaybeSum sum_for(const graph::Unary& op, const FixedSum& x) const {
    using enum graph::Unary::Kind;
    const auto ramp = [&](double slope, double middle) {
      return clamped(times(x, slope) + everywhere(x, middle), 0, 1);
    };
    switch (op.kind) {
      case kConvert: return x;
      case kNegate: return times(x, -1);
      case kRelu: return positive_part(x);
      case kClamp: return clamped(x, std::min(op.alpha, op.beta), op.beta);
      case kLeakyRelu: return bent_at_zero(x, everywhere(x, op.alpha));
      case kAbs: return bent_at_zero(x, everywhere(x, -1));
      case kSquare: return product_of(x, x);
      case kHardSigmoid: return ramp(op.alpha, op.beta);
      case kHardSwish: return product_of(ramp(1.0 / 6, 0.5), x);
      default: return std::nullopt;
    }
  }

  MaybeSum sum_for(const graph::Binary& op, const FixedSum& a, const FixedSum& b) const {
    using enum graph::Binary::Kind;
    const bool is_known = b.is_constant();
    switch (op.kind) {
      case kAdd: return a + b;
      case kSubtract: return a + times(b, -1);
      case kMultiply: return product_of(a, b);
      case kDivide: return is_known ? MaybeSum(a * ByChannel(1.0 / b.constant)) : std::nullopt;
      case kMaximum: return b + positive_part(a + times(b, -1));
      case kMinimum: return b + clamped(a + times(b, -1), -graph::kInfinity, 0);
      case kPrelu: return is_known ? MaybeSum(bent_at_zero(a, b.constant)) : std::nullopt;
      default: return std::nullopt;
    }
  }
};

bool is_finite(const FixedSum& sum) {
  return std::isfinite(sum.constant.sum()) &&
         std::ranges::all_of(sum.products, [](const auto& product) { return is_finite(product.factor); }) &&
         std::ranges::all_of(sum.clamps, [](const auto& clamp) { return is_finite(clamp.inner); });
}

}  // namespace

InputFraction InputFraction::of(DataType type) {
  const auto least = static_cast<double>(info(type).min);
  return info(type).bits == 8 ? InputFraction{least + 128, 128, -1} : InputFraction{least, 65536, 0};
}

FixedSum FixedSum::of_input(size_t input, const graph::Format& format, size_t period) {
  const InputFraction fraction = InputFraction::of(format.type);
  FixedSum sum{ByChannel(format.real(fraction.origin), period)};
  sum.products.push_back({input, fraction.least, {ByChannel(format.scale() * fraction.unit, period)}});
  return sum;
}

bool FixedSum::is_constant() const { return products.empty() && clamps.empty(); }

FixedSum::Range FixedSum::range() const {
  Range whole{constant, constant};
  for (const Product& product : products) {
    const auto [low, high] = product.factor.range();
    for (size_t at = 0; at < low.size(); ++at) {
      whole.low[at] += std::min(low[at], high[at] * product.least < 0 ? -high[at] : 0);
      whole.high[at] += std::max(high[at], low[at] * product.least > 0 ? -low[at] : 0);
    }
  }
  for (const Clamp& clamp : clamps) {
    const auto [low, high] = clamp.inner.range();
    for (size_t at = 0; at < low.size(); ++at) {
      whole.low[at] += std::clamp(low[at], clamp.low[at], clamp.high[at]);
      whole.high[at] += std::clamp(high[at], clamp.low[at], clamp.high[at]);
    }
  }
  return whole;
}

FixedSum operator+(FixedSum a, const FixedSum& b) {
  a.constant += b.constant;
  a.clamps.insert(a.clamps.end(), b.clamps.begin(), b.clamps.end());
  for (const FixedSum::Product& product : b.products) {
    const auto same = std::ranges::find(a.products, product.input, &FixedSum::Product::input);
    if (same == a.products.end()) {
      a.products.push_back(product);
    } else {
      same->factor = same->factor + product.factor;
    }
  }
  return a;
}

FixedSum operator+(FixedSum a, const ByChannel& addend) {
  a.constant += addend;
  return a;
}

FixedSum operator*(FixedSum a, const ByChannel& factor) {
  a.constant *= factor;
  for (FixedSum::Product& product : a.products) product.factor = std::move(product.factor) * factor;
  for (FixedSum::Clamp& clamp : a.clamps) {
    clamp.inner = std::move(clamp.inner) * factor;
    for (size_t at = 0; at < factor.size(); ++at) {
      // Zero times an open side is zero.
      const double first = factor[at] == 0 ? 0 : clamp.low[at] * factor[at];
      const double second = factor[at] == 0 ? 0 : clamp.high[at] * factor[at];
      clamp.low[at] = std::min(first, second);
      clamp.high[at] = std::max(first, second);
    }
  }
  return a;
}

std::optional<FixedSum> as_fixed_sum(const graph::Formula::Step& step, const std::vector<FixedSum>& values,
                                     bool is_steady) {
  const SumWriter writer{is_steady};
  const auto argument = [&](size_t at) -> const FixedSum& { return values[step.arguments[at]]; };
  MaybeSum sum;
  if (const auto* op = std::get_if<graph::Unary>(&step.function)) sum = writer.sum_for(*op, argument(0));
  if (const auto* op = std::get_if<graph::Binary>(&step.function))
    sum = writer.sum_for(*op, argument(0), argument(1));
  return sum && is_finite(*sum) && terms_in(*sum) <= kMostTerms ? sum : std::nullopt;
}

}  // namespace hexlane::kernels

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler_bridge/kernels/fixed/fixed_stage.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

namespace hexlane::kernels {
namespace {

constexpr int kMostLineBits = 15;   // What vnarrow.h can shift out.
constexpr int kLeastLineBits = 10;  // Each rounded multiplier then costs at most 1/16 of a step.

bool is_uniform(const ByChannel& values) { return values.min() == values.max(); }
double largest_of(const ByChannel& values) { return std::max(values.max(), -values.min()); }

// The stored values that a clamp stops at, on the sides where that takes an instruction.
struct ByteLimits {
  std::optional<int64_t> low;
  std::optional<int64_t> high;
};

// (the sum of stored value * multiplier, + intercept) >> bits.
class ByteLine final : public FixedStage {
 public:
  ByteLine(const FixedSum& line, int bits, ByteLimits limits, DataType result,
           const std::vector<DataType>& types, bool is_steady)
      : intercept_(line.constant * std::ldexp(1, bits)),
        bits_(bits),
        limits_(limits),
        result_(result),
        is_steady_(is_steady) {
    for (const FixedSum::Product& product : line.products) {
      const InputFraction fraction = InputFraction::of(types[product.input]);
      ByChannel multiplier = product.factor.constant * std::ldexp(1 / fraction.unit, bits);
      for (double& value : multiplier) value = std::round(value);
      // Exact at the origin, in the middle of the range, which halves the multiplier's worst error.
      intercept_ -= multiplier * fraction.origin;
      const bool varies = !is_uniform(is_steady ? product.factor.constant : multiplier);
      terms_.push_back({product.input, std::move(multiplier), varies});
    }
    intercept_varies_ = is_steady ? !is_uniform(line.constant) || std::ranges::any_of(terms_, &Term::varies)
                                  : !is_uniform(intercept_);
  }

  double packets() const override { return 2.5 + 2 * static_cast<double>(terms_.size()); }

  int64_t constant_vectors() const override {
    return 2 * std::ranges::count_if(terms_, &Term::varies) + (intercept_varies_ ? 4 : 0);
  }

  void append_constants(Bytes& table, int64_t first, int64_t vector_bytes) const override {
    const auto periodic = [](const ByChannel& values) {
      return [&values](int64_t at) { return std::llround(values[at % values.size()]); };
    };
    const int64_t end = first + vector_bytes;
    for (const Term& term : terms_) {
      if (term.varies)
        append_widened_lanes<int16_t>(table, first, end, vector_bytes, periodic(term.multiplier));
    }
    if (intercept_varies_)
      append_widened_lanes<int32_t>(table, first, end, vector_bytes, periodic(intercept_));
  }

  LaneFunction prepare(KernelBuilder& builder, Address table,
                       const std::vector<DataType>& types) const override {
    const auto fetch = [&](const ByChannel& values, bool varies, Op splat, std::span<Vector> vectors) {
      if (!varies) {
        const int64_t value = std::llround(values[0]);
        std::ranges::fill(vectors,
                          is_steady_ ? splat_apart(builder, splat, value) : builder.splat(splat, value));
        return;
      }
      for (Vector& vector : vectors)
        vector = builder.load(std::exchange(table, table + builder.vector_bytes()));
    };
    std::vector<std::array<Vector, 2>> multipliers(terms_.size());
    for (size_t at = 0; at < terms_.size(); ++at)
      fetch(terms_[at].multiplier, terms_[at].varies, Op::kVsplatH, multipliers[at]);
    Quarters intercepts;
    fetch(intercept_, intercept_varies_, Op::kVsplatW, intercepts);
    const Scalar shift = is_steady_ ? constant_apart(builder, bits_) : builder.constant(bits_);
    return [=, this, &builder](std::span<const Vector> x) {
      std::vector<Pair> wide;
      wide.reserve(terms_.size());
      for (const Term& term : terms_)
        wide.push_back(
            builder.pair(types[term.input] == DataType::kI8 ? Op::kVsxtB : Op::kVzxtUb, {x[term.input]}));
      std::array<Vector, 2> halves;
      for (size_t odd = 0; odd < 2; ++odd) {
        const Pair sum = builder.pair(Op::kVcombine, {intercepts[2 * odd + 1], intercepts[2 * odd]});
        for (size_t at = 0; at < wide.size(); ++at)
          builder.emit(Op::kVmpyHAcc,
                       {sum, odd == 0 ? wide[at].low() : wide[at].high(), multipliers[at][odd]});
        halves[odd] = builder.vector(Op::kVnarrowH, {sum.high(), sum.low(), shift});
      }
      return to_bytes(builder, halves);
    };
  }

 private:
  struct Term {
    size_t input;
    ByChannel multiplier;
    bool varies;
  };

  Vector to_bytes(KernelBuilder& builder, std::array<Vector, 2> halves) const {
    const bool is_signed = result_ == DataType::kI8;
    Vector bytes = is_signed ? builder.vector(Op::kVnarrowB, {halves[1], halves[0], Ref{}})
                             : builder.vector(Op::kVsatUb, {halves[1], halves[0]});
    const auto limit = [&](Op op, int64_t bound) {
      bytes = builder.vector(op, {bytes, is_steady_ ? splat_apart(builder, Op::kVsplatB, bound)
                                                    : builder.invariant(in_each_byte(bound))});
    };
    if (limits_.low) limit(is_signed ? Op::kVmaxB : Op::kVmaxUb, *limits_.low);
    if (limits_.high) limit(is_signed ? Op::kVminB : Op::kVminUb, *limits_.high);
    return bytes;
  }

  std::vector<Term> terms_;
  ByChannel intercept_;
  int bits_;
  ByteLimits limits_;
  DataType result_;
  bool is_steady_;
  bool intercept_varies_ = false;
};

}  // namespace

SharedStage make_byte_line(const FixedSum& steps, DataType result, const std::vector<DataType>& types,
                           bool is_steady) {
  if (info(result).bits != 8) return nullptr;
  FixedSum line = steps;
  ByteLimits limits;
  if (steps.products.empty() && steps.clamps.size() == 1) {
    const FixedSum::Clamp& clamp = steps.clamps[0];
    const ByChannel low = clamp.low + steps.constant;
    const ByChannel high = clamp.high + steps.constant;
    if (!is_uniform(low) || !is_uniform(high)) return nullptr;
    const auto limit = [&](double bound, int64_t end) {
      const int64_t stored = std::llrint(
          std::clamp(bound, static_cast<double>(info(result).min), static_cast<double>(info(result).max)));
      return (is_steady ? may_bind(bound, end) : stored != end) ? std::optional(stored) : std::nullopt;
    };
    limits = {limit(low[0], info(result).min), limit(high[0], info(result).max)};
    line = clamp.inner + steps.constant;
  }
  if (!line.clamps.empty()) return nullptr;
  double steepest = 0;
  for (const FixedSum::Product& product : line.products) {
    if (!product.factor.is_constant()) return nullptr;
    steepest = std::max(steepest, largest_of(product.factor.constant) / InputFraction::of(result).unit);
  }
  for (int bits = kMostLineBits; bits >= kLeastLineBits; --bits) {
    const bool fits =
        std::ldexp(steepest, bits) < INT16_MAX && std::ldexp(largest_of(line.constant), bits) < 0x1p30;
    if (fits || (is_steady && bits == kLeastLineBits))
      return std::make_shared<const ByteLine>(line, bits, limits, result, types, is_steady);
  }
  return nullptr;
}

}  // namespace hexlane::kernels

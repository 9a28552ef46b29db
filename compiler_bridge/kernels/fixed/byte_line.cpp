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

// (the sum of stored value * multiplier, + intercept) >> bits.
class ByteLine final : public FixedStage {
 public:
  ByteLine(const FixedSum& line, int bits, Interval kept, DataType result, const std::vector<DataType>& types)
      : intercept_(line.constant * std::ldexp(1, bits)), bits_(bits), kept_(kept), result_(result) {
    for (const FixedSum::Product& product : line.products) {
      const InputFraction fraction = InputFraction::of(types[product.input]);
      ByChannel multiplier = product.factor.constant * std::ldexp(1 / fraction.unit, bits);
      for (double& value : multiplier) value = std::round(value);
      // Exact at the origin, in the middle of the range, which halves the multiplier's worst error.
      intercept_ -= multiplier * fraction.origin;
      terms_.push_back({product.input, std::move(multiplier)});
    }
  }

  double packets() const override { return 2.5 + 2 * static_cast<double>(terms_.size()); }

  int64_t constant_vectors() const override {
    const auto varies = [](const Term& term) { return !is_uniform(term.multiplier); };
    return 2 * std::ranges::count_if(terms_, varies) + (is_uniform(intercept_) ? 0 : 4);
  }

  void append_constants(Bytes& table, int64_t first, int64_t vector_bytes) const override {
    const auto periodic = [](const ByChannel& values) {
      return [&values](int64_t at) { return std::llround(values[at % values.size()]); };
    };
    const int64_t end = first + vector_bytes;
    for (const Term& term : terms_) {
      if (!is_uniform(term.multiplier))
        append_widened_lanes<int16_t>(table, first, end, vector_bytes, periodic(term.multiplier));
    }
    if (!is_uniform(intercept_))
      append_widened_lanes<int32_t>(table, first, end, vector_bytes, periodic(intercept_));
  }

  LaneFunction prepare(KernelBuilder& builder, Address table,
                       const std::vector<DataType>& types) const override {
    const auto fetch = [&](const ByChannel& values, Op splat, std::span<Vector> vectors) {
      if (is_uniform(values)) {
        std::ranges::fill(vectors, builder.splat(splat, std::llround(values[0])));
        return;
      }
      for (Vector& vector : vectors)
        vector = builder.load(std::exchange(table, table + builder.vector_bytes()));
    };
    std::vector<std::array<Vector, 2>> multipliers(terms_.size());
    for (size_t at = 0; at < terms_.size(); ++at) fetch(terms_[at].multiplier, Op::kVsplatH, multipliers[at]);
    Quarters intercepts;
    fetch(intercept_, Op::kVsplatW, intercepts);
    return [=, this, &builder, shift = builder.constant(bits_)](std::span<const Vector> x) {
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
  };

  Vector to_bytes(KernelBuilder& builder, std::array<Vector, 2> halves) const {
    const bool is_signed = result_ == DataType::kI8;
    Vector bytes = is_signed ? builder.vector(Op::kVnarrowB, {halves[1], halves[0], Ref{}})
                             : builder.vector(Op::kVsatUb, {halves[1], halves[0]});
    const auto limit = [&](Op op, int64_t bound) {
      bytes = builder.vector(op, {bytes, builder.invariant(in_each_byte(bound))});
    };
    if (kept_.begin > info(result_).min) limit(is_signed ? Op::kVmaxB : Op::kVmaxUb, kept_.begin);
    if (kept_.end <= info(result_).max) limit(is_signed ? Op::kVminB : Op::kVminUb, kept_.end - 1);
    return bytes;
  }

  std::vector<Term> terms_;
  ByChannel intercept_;
  int bits_;
  Interval kept_;  // The stored values that the clamp lets through.
  DataType result_;
};

}  // namespace

SharedStage make_byte_line(const FixedSum& steps, DataType result, const std::vector<DataType>& types) {
  if (info(result).bits != 8) return nullptr;
  FixedSum line = steps;
  Interval kept{info(result).min, info(result).max + 1};
  if (steps.products.empty() && steps.clamps.size() == 1) {
    const FixedSum::Clamp& clamp = steps.clamps[0];
    const ByChannel low = clamp.low + steps.constant;
    const ByChannel high = clamp.high + steps.constant;
    if (!is_uniform(low) || !is_uniform(high)) return nullptr;
    const auto stored = [&](double bound) {
      return std::llrint(
          std::clamp(bound, static_cast<double>(info(result).min), static_cast<double>(info(result).max)));
    };
    kept = {stored(low[0]), stored(high[0]) + 1};
    line = clamp.inner + steps.constant;
  }
  if (!line.clamps.empty()) return nullptr;
  double steepest = 0;
  for (const FixedSum::Product& product : line.products) {
    if (!product.factor.is_constant()) return nullptr;
    steepest = std::max(steepest, largest_of(product.factor.constant) / InputFraction::of(result).unit);
  }
  for (int bits = kMostLineBits; bits >= kLeastLineBits; --bits) {
    if (std::ldexp(steepest, bits) < INT16_MAX && std::ldexp(largest_of(line.constant), bits) < 0x1p30)
      return std::make_shared<const ByteLine>(line, bits, kept, result, types);
  }
  return nullptr;
}

}  // namespace hexlane::kernels

// 16-bit values are worked on in words, the even elements apart from the odd.
// Every value has the same scale: steps of the result, with as many bits of fraction as the largest allows.

#include <cmath>
#include <set>

#include "compiler_bridge/kernels/fixed/fixed_stage.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

namespace hexlane::kernels {
namespace {

constexpr double kMostError = 0.25;        // In steps of the result, before it is rounded.
constexpr int kMostWordFractionBits = 15;  // What narrowing can shift out.

using EvenAndOdd = std::array<Vector, 2>;

// A FixedSum as instructions on numbered values.
class WordStage final : public FixedStage {
 public:
  WordStage(const FixedSum& steps, DataType result, bool is_steady, std::set<int32_t>& taken)
      : result_(result), is_steady_(is_steady) {
    write(steps, true);
    const double room = 0x1p31 - error_ - 1;
    for (bits_ = kMostWordFractionBits; bits_ > 0 && std::ldexp(largest_, bits_) > room;) --bits_;
    // Equal constants would share a register, and a zero needs no move. The last bits are far below a step.
    for (Value& value : values_) {
      if (!is_steady || value.op != Op::kNop || value.varies) continue;
      int64_t word = fixed(value.constant[0]);
      while (word == 0 || !taken.insert(static_cast<int32_t>(word)).second) ++word;
      value.constant = std::ldexp(static_cast<double>(word), -bits_);
    }
  }

  bool is_precise() const { return std::ldexp(error_, -bits_) <= kMostError && bits_ > 0; }

  double packets() const override {
    double units = 2 + static_cast<double>(inputs_.size()) * 2;
    double multiplier_units = 0;
    for (const Value& value : values_) {
      if (value.op == Op::kVmpyeW) multiplier_units += 4;
      if (value.op != Op::kVmpyeW && value.op != Op::kNop) units += 2;
    }
    return std::max((units + multiplier_units) / 4, multiplier_units / 2) + 0.5;
  }

  int64_t constant_vectors() const override { return 2 * std::ranges::count_if(values_, &Value::varies); }

  void append_constants(Bytes& table, int64_t first, int64_t vector_bytes) const override {
    for (const Value& value : values_) {
      for (int64_t odd = 0; odd < 2 && value.varies; ++odd) {
        for (int64_t lane = 0; lane < vector_bytes / 4; ++lane) {
          append_as(table, fixed(value.constant[(first + 2 * lane + odd) % value.constant.size()]));
        }
      }
    }
  }

  LaneFunction prepare(KernelBuilder& builder, Address table,
                       const std::vector<DataType>& types) const override {
    std::vector<EvenAndOdd> loaded(values_.size());
    for (size_t at = 0; at < values_.size(); ++at) {
      if (!values_[at].varies) continue;
      loaded[at] = {builder.load(table), builder.load(table + builder.vector_bytes())};
      table = table + 2 * builder.vector_bytes();
    }
    const Scalar shift = is_steady_ ? constant_apart(builder, bits_) : builder.constant(bits_);
    return [this, &builder, loaded, types, shift](std::span<const Vector> x) {
      std::vector<EvenAndOdd> fractions(x.size());
      for (const size_t at : inputs_) fractions[at] = fractions_of(builder, x[at], types[at]);
      const EvenAndOdd sum = run(builder, loaded, fractions);
      return builder.vector(result_ == DataType::kI16 ? Op::kVnarrowH : Op::kVnarrowUh,
                            {sum[1], sum[0], shift});
    };
  }

 private:
  // A constant, or an instruction. The right operand of a multiplication is the number of an input.
  struct Value {
    Op op = Op::kNop;
    size_t left = 0;
    size_t right = 0;
    ByChannel constant;
    bool varies = false;
  };

  int32_t fixed(double steps) const { return static_cast<int32_t>(std::llround(std::ldexp(steps, bits_))); }

  static EvenAndOdd fractions_of(KernelBuilder& builder, Vector x, DataType type) {
    if (type == DataType::kI16)
      x = builder.vector(Op::kVxor, {x, builder.invariant(static_cast<int32_t>(0x80008000))});
    return {x, builder.vector(Op::kVshuffoH, {x, x})};
  }

  EvenAndOdd run(KernelBuilder& builder, std::vector<EvenAndOdd> made,
                 const std::vector<EvenAndOdd>& fractions) const {
    for (size_t at = 0; at < values_.size(); ++at) {
      const Value& value = values_[at];
      if (value.op != Op::kNop) {
        const EvenAndOdd& right = (value.op == Op::kVmpyeW ? fractions : made)[value.right];
        for (size_t odd = 0; odd < 2; ++odd)
          made[at][odd] = builder.vector(value.op, {made[value.left][odd], right[odd]});
      } else if (!value.varies) {
        made[at].fill(builder.invariant(fixed(value.constant[0])));
      }
    }
    return made.back();
  }

  size_t instruction(Op op, size_t left, size_t right) {
    values_.push_back({op, left, right});
    return values_.size() - 1;
  }

  static bool differs(const ByChannel& values) { return values.min() != values.max(); }

  // A steady stage cannot go by `steps`, in which the scales have had a say.
  size_t constant(const ByChannel& steps, bool may_vary) {
    largest_ = std::max({largest_, steps.max(), -steps.min()});
    error_ += 0.5;
    values_.push_back({.constant = steps, .varies = is_steady_ ? may_vary : differs(steps)});
    return values_.size() - 1;
  }

  // Narrowing saturates, which may do the work of the last clamp.
  size_t write(const FixedSum::Clamp& clamp, bool is_last, bool may_cancel) {
    // What a bound for each channel adds may cancel inside, but for rounding errors that follow the scale.
    size_t value =
        write(clamp.inner, false, is_steady_ && (may_cancel || differs(clamp.low) || differs(clamp.high)));
    const auto [low, high] = clamp.inner.range();
    const auto least = static_cast<double>(info(result_).min);
    const auto greatest = static_cast<double>(info(result_).max);
    // An open side is infinite, and any bound that the value cannot pass will do for it.
    ByChannel floor = clamp.low;
    ByChannel ceiling = clamp.high;
    const double bottom = low.min();
    const double top = std::max(high.max(), floor.max());
    for (double& bound : floor) bound = std::max(bound, bottom);
    for (double& bound : ceiling) bound = std::min(bound, top);
    bool has_floor = ByChannel(clamp.low - low).max() > 0 && (!is_last || clamp.low.max() > least);
    bool has_ceiling = ByChannel(high - clamp.high).max() > 0 && (!is_last || clamp.high.min() < greatest);
    if (is_steady_) {
      has_floor = is_last ? may_bind(clamp.low.max(), info(result_).min) : std::isfinite(clamp.low.max());
      has_ceiling = std::isfinite(clamp.high.min());
    }
    if (has_floor) value = instruction(Op::kVmaxW, value, constant(floor, differs(clamp.low)));
    if (has_ceiling) value = instruction(Op::kVminW, value, constant(ceiling, differs(clamp.high)));
    return value;
  }

  // Additions may wrap on the way, so only the whole sum has to fit.
  size_t write(FixedSum sum, bool is_last, bool may_cancel = false) {
    if (sum.is_constant()) return constant(sum.constant, differs(sum.constant));
    const auto [low, high] = sum.range();
    largest_ = std::max({largest_, high.max(), -low.min()});
    if (!sum.clamps.empty()) {
      FixedSum::Clamp& first = sum.clamps[0];
      first = {first.inner + sum.constant, first.low + sum.constant, first.high + sum.constant};
      sum.constant = 0.0;
    }
    std::vector<size_t> terms;
    terms.reserve(sum.clamps.size() + sum.products.size() + 1);
    for (const FixedSum::Clamp& clamp : sum.clamps)
      terms.push_back(write(clamp, is_last && sum.clamps.size() == 1 && sum.products.empty(), may_cancel));
    for (const FixedSum::Product& product : sum.products) {
      terms.push_back(instruction(Op::kVmpyeW, write(product.factor, false), product.input));
      inputs_.insert(product.input);
      error_ += 1;
    }
    if (is_steady_ ? sum.clamps.empty() : sum.constant.min() != 0 || sum.constant.max() != 0)
      terms.push_back(constant(sum.constant, may_cancel || differs(sum.constant)));
    while (terms.size() > 1) {
      terms.push_back(instruction(Op::kVaddW, terms.back(), terms.front()));
      terms.erase(terms.end() - 2);
      terms.erase(terms.begin());
    }
    return terms[0];
  }

  DataType result_;
  bool is_steady_;
  std::vector<Value> values_;
  std::set<size_t> inputs_;
  double largest_ = 0;  // In steps of the result.
  double error_ = 0;    // In units of the last bit.
  int bits_ = 0;
};

}  // namespace

SharedStage make_word_stage(const FixedSum& steps, DataType result, bool is_steady,
                            std::set<int32_t>& taken) {
  if (info(result).bits != 16) return nullptr;
  const auto stage = std::make_shared<const WordStage>(steps, result, is_steady, taken);
  return is_steady || stage->is_precise() ? stage : nullptr;
}

}  // namespace hexlane::kernels

#include "compiler_bridge/kernels/formula.h"

#include <cmath>

#include "compiler_bridge/kernels/elementwise.h"
#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/lanes/lane_access.h"
#include "compiler_bridge/kernels/lanes/word_functions.h"
#include "isa/support/error.h"

namespace hexlane::kernels {
namespace {

using namespace graph;

constexpr double kPacketsToLoadAndStore = 2;
constexpr double kMostPacketsToUnroll = 8;

// An input or the result of a step, as stored.
struct Value {
  std::optional<double> constant;  // In every lane.
  Vector lanes;
  double reach = 0x1p31;  // No integer lane is larger in size.
};

double reach_of(DataType type) {
  return std::min(0x1p31,
                  std::max(-static_cast<double>(info(type).min), static_cast<double>(info(type).max)));
}

template <Lanes T>
Words compare(Binary::Kind kind, T a, T b) {
  using enum Binary::Kind;
  if (kind == kLess || kind == kLessOrEqual) std::swap(a, b);
  const Words one = Words::all(*a.builder, 1);
  if (kind == kEqual) return select(is_equal(a, b), one, 0);
  if (kind == kNotEqual) return select(is_equal(a, b), one.like(0), one);
  const Words above = select(is_above(a, b), one, 0);
  return kind == kLess || kind == kGreater ? above : select(is_equal(a, b), one, above);
}

Words cast_to_integer(Floats x, DataType type) {
  if (type == DataType::kBool) return compare(Binary::Kind::kNotEqual, x, x.like(0));
  if (type != DataType::kU32) return wrap_to(truncate(x), type);
  const Words upper_half = truncate(x - 0x1p31) ^ INT32_MIN;
  const Words lower_half = truncate(max(x, 0));
  return select(is_above(x, 0x1p31 - 128), upper_half, lower_half);
}

class StepWriter {
 public:
  StepWriter(KernelBuilder& builder, const Formula::Step& step, const std::vector<Value>& values,
             std::optional<ChannelScales> channels)
      : builder_(builder),
        step_(step),
        values_(values),
        channels_(channels),
        accuracy_(accuracy_for(step.format.type)) {}

  // The last step may leave saturation to the store.
  Value write(bool is_last) {
    Words result = std::visit(*this, step_.function);
    if (!is_last && !step_.format.is_float() && may_overflow_)
      result = saturate_to(result, step_.format.type);
    return {std::nullopt, result.lanes,
            reach_ < 0x1p31 ? std::min(reach_, reach_of(step_.format.type)) : reach_of(step_.format.type)};
  }

  Words operator()(const Unary& op) {
    using enum Unary::Kind;
    if (step_.is_integer()) {
      if (op.kind == kNot && step_.format.type == DataType::kBool)
        return compare(Binary::Kind::kEqual, word(0), word(0).like(0));
      const Words result = apply(op, word(0));
      if (op.kind == kConvert || (op.kind == kCast && step_.format.type == DataType::kI32))
        reach_ = value(0).reach;
      if (op.kind != kConvert && op.kind != kClamp) return wrapped(result);
      return step_.format.type == DataType::kBool ? saturate_to(result, DataType::kBool) : result;
    }
    if (op.kind == kIsNan) return compare(Binary::Kind::kNotEqual, real(0), real(0));
    if (op.kind == kIsInfinite)
      return compare(Binary::Kind::kEqual, abs(real(0)), Floats::all(builder_, kInfinity));
    if (op.kind == kCast && step_.format.is_plain()) return cast_to_integer(real(0), step_.format.type);
    return from_real(apply(op, real(0), accuracy_), step_.format);
  }

  Words operator()(const Binary& op) {
    using enum Binary::Kind;
    if (step_.is_integer())
      return op.gives_bool() ? compare(op.kind, word(0), word(1)) : wrapped(on_words(op));
    const std::optional<double> right = real_constant(1);
    const Floats left = real(0);
    if (op.gives_bool()) return compare(op.kind, left, real(1));
    if (right && op.kind == kDivide && std::isnormal(static_cast<float>(1 / *right / step_.format.scale())) &&
        !keeps_every_bit())
      return from_real(left, step_.format, 1 / *right);
    if (right && op.kind == kPower && (*right == 2 || *right == 3))
      return from_real(*right == 2 ? left * left : left * left * left, step_.format);
    if (right && op.kind == kPower && std::abs(*right) == 0.5)
      return from_real(apply(Unary{*right > 0 ? Unary::Kind::kSqrt : Unary::Kind::kRsqrt}, left, accuracy_),
                       step_.format);
    return from_real(apply(op, left, real(1), accuracy_), step_.format);
  }

  Words operator()(const Select&) {
    const bool is_exact = step_.is_integer();
    const Words if_true = is_exact ? word(1) : real(1).bits();
    const Words if_false = is_exact ? word(2) : real(2).bits();
    const Format& condition = step_.read_as[0];
    const Words chosen =
        select(condition.is_float() ? is_equal(real(0), 0) : is_equal(word(0), condition.zero_point()),
               if_false, if_true);
    if (!is_exact) return from_real(Floats::from_bits(chosen), step_.format);
    return step_.read_as[1].type == step_.format.type && step_.read_as[2].type == step_.format.type
               ? chosen
               : wrapped(chosen);
  }

  Words operator()(const Rescale& op) {
    const int64_t from = step_.read_as[0].zero_point();
    const int64_t to = step_.format.zero_point();
    const double reach = value(0).reach + std::abs(static_cast<double>(from));
    const Words result = rescale(from == 0 ? word(0) : word(0) - from, reach, op, channels_);
    reach_ = std::ldexp(reach * std::ranges::max(op.multipliers), -std::ranges::min(op.shifts)) + 1 +
             std::abs(static_cast<double>(to));
    return to == 0 ? result : result.with(Op::kVaddWSat, result.like(to));
  }

 private:
  const Value& value(size_t argument) const { return values_[step_.arguments[argument]]; }

  Words word(size_t argument) const {
    const Value& known = value(argument);
    return known.constant ? Words::all(builder_, static_cast<int64_t>(*known.constant))
                          : Words{&builder_, known.lanes};
  }

  // As dequantising in the lanes would give it.
  std::optional<double> real_constant(size_t argument) const {
    const Format& format = step_.read_as[argument];
    const std::optional<double>& stored = value(argument).constant;
    if (!stored) return std::nullopt;
    return static_cast<float>(format.scale()) *
           static_cast<float>(*stored - static_cast<double>(format.zero_point()));
  }

  Floats real(size_t argument) const {
    const std::optional<double> constant = real_constant(argument);
    return constant ? Floats::all(builder_, *constant) : to_real(word(argument), step_.read_as[argument]);
  }

  // Such a quotient may be truncated next, so 6 / 3 must not come out just below 2.
  bool keeps_every_bit() const { return step_.format.type == DataType::kF32; }

  Words wrapped(Words x) {
    may_overflow_ = false;
    return wrap_to(x, step_.format.type);
  }

  Words on_words(const Binary& op) {
    using enum Binary::Kind;
    const bool is_wide = info(step_.format.type).bits >= 32;
    if (is_wide && (op.kind == kAdd || op.kind == kSubtract)) reach_ = value(0).reach + value(1).reach;
    if (is_wide && op.kind == kMultiply) reach_ = value(0).reach * value(1).reach;
    if (const auto right = value(1).constant) {
      const auto number = static_cast<int64_t>(*right);
      if (op.kind == kMultiply) return word(0) * number;
      if (op.kind == kShiftLeft && number >= 0 && number < 32) return word(0) << number;
      if (op.kind == kShiftRight && number >= 0 && number < 32 && step_.format.type == DataType::kI32)
        return word(0) >> number;
    }
    return apply(op, word(0), word(1), info(step_.format.type));
  }

  KernelBuilder& builder_;
  const Formula::Step& step_;
  const std::vector<Value>& values_;
  std::optional<ChannelScales> channels_;
  Accuracy accuracy_;
  double reach_ = 0x1p31;
  bool may_overflow_ = true;
};

void refuse_wide_integers(const Tensor& constant) {
  if (constant.type != DataType::kI64) return;
  for (const double value : constant.real_values()) {
    if (value < INT32_MIN || value > INT32_MAX)
      refuse("constant '{}' holds {}, but the lanes compute 64-bit integers in 32 bits", constant.name,
             value);
  }
}

double rough_packets(const Formula& formula) {
  double packets = kPacketsToLoadAndStore;
  for (const Formula::Step& step : formula.steps) {
    const auto* unary = std::get_if<Unary>(&step.function);
    const auto* binary = std::get_if<Binary>(&step.function);
    using enum Binary::Kind;
    const bool divides = binary != nullptr &&
                         (binary->kind == kDivide || (binary->kind >= kPower && binary->kind <= kRemainder));
    packets += divides || (unary != nullptr && !unary->keeps_integers()) ? 20 : 3;
  }
  return packets;
}

}  // namespace

Kernel make_formula_kernel(const KernelContext& context, const Formula& formula,
                           const std::vector<TensorId>& inputs) {
  LaneProgram program{
      .shape = context.output().shape, .form = LaneForm::kWords, .packets = rough_packets(formula)};
  program.unroll = program.packets <= kMostPacketsToUnroll ? 2 : 1;
  std::vector<Value> given;
  for (const TensorId id : inputs) {
    const Tensor& input = context.graph.tensors[id];
    Value& value = given.emplace_back(Value{.reach = reach_of(input.type)});
    if (input.is_constant) refuse_wide_integers(input);
    if (input.is_constant && input.elements() == 1) {
      value.constant = load_number(input.type, input.contents().bytes().data(), 0);
      value.reach = std::abs(*value.constant);
    } else {
      program.inputs.push_back(id);
    }
  }
  // Such a Rescale is never joined with other steps.
  const auto* rescale = std::get_if<Rescale>(&formula.steps.at(0).function);
  const bool has_channels = rescale != nullptr && rescale->shifts.size() > 1;
  if (has_channels) {
    program.inputs.push_back(add_array(context, "multipliers", DataType::kI32,
                                       {rescale->multipliers.begin(), rescale->multipliers.end()}));
    program.inputs.push_back(
        add_array(context, "shifts", DataType::kI32, {rescale->shifts.begin(), rescale->shifts.end()}));
  }
  program.prepare = [=](KernelBuilder& builder, Address) -> LaneFunction {
    return [=, &builder](std::span<const Vector> loaded) {
      std::vector<Value> values = given;
      auto next = loaded.begin();
      for (Value& value : values) value.lanes = value.constant ? Vector{} : *next++;
      std::optional<ChannelScales> channels;
      if (has_channels) channels = {{&builder, next[0]}, {&builder, next[1]}};
      for (const Formula::Step& step : formula.steps)
        values.push_back(StepWriter(builder, step, values, channels).write(&step == &formula.steps.back()));
      return values.back().lanes;
    };
  };
  return make_elementwise(context, std::move(program));
}

}  // namespace hexlane::kernels

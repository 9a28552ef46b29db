#include "compiler_bridge/import/tosa/rules.h"

namespace hexlane::tosa {
namespace {

using namespace graph;

template <Unary::Kind kKind>
Translated unary(const Call& call) {
  return {call.builder().apply(Unary{kKind}, {call.tensor()}, call.result())};
}

template <Binary::Kind kKind>
Translated binary(const Call& call) {
  return {call.builder().apply(Binary{kKind}, {call.tensor(0), call.tensor(1)}, call.result())};
}

template <Binary::Kind kKind>
Translated extreme(const Call& call) {
  if (!call.ignores_nans()) return binary<kKind>(call);
  const TensorId first = call.replace_nans(call.tensor(0), call.tensor(1));
  return {call.builder().apply(Binary{kKind}, {first, call.replace_nans(call.tensor(1), first)})};
}

Translated shift_right_arithmetic(const Call& call) {
  return call.flag("round") ? binary<Binary::Kind::kShiftRightRounded>(call)
                            : binary<Binary::Kind::kShiftRight>(call);
}

Translated shift_right_logical(const Call& call) {
  const Format bits = as_unsigned(call.result());
  return {call.builder().apply(Binary{Binary::Kind::kShiftRight},
                               {call.tensor_as(0, bits), call.tensor_as(1, bits)})};
}

Translated multiply(const Call& call) {
  const auto shift = static_cast<int32_t>(call.integers(2).at(0));
  if (shift == 0) return binary<Binary::Kind::kMultiply>(call);
  return {
      call.builder().apply(Binary{Binary::Kind::kScaledMultiply, shift}, {call.tensor(0), call.tensor(1)})};
}

// Narrow integers are negated in 32 bits, and saturate.
Translated negate(const Call& call) {
  if (call.result().is_float() || call.output().type == Type::kInt32)
    return unary<Unary::Kind::kNegate>(call);
  GraphBuilder& builder = call.builder();
  const auto zero_points = static_cast<double>(call.integers(1).at(0) + call.integers(2).at(0));
  const TensorId wide = builder.apply(Binary{Binary::Kind::kSubtract},
                                      {builder.scalar(zero_points, {DataType::kI32}), call.tensor()});
  return {builder.convert(wide, call.result())};
}

Translated clamp(const Call& call) {
  const double low = call.real("min_val");
  const double high = call.real("max_val");
  if (std::optional<OpenSum> sum = call.open_sum(); sum && sum->product.stage.lowest == -kInfinity) {
    sum->product.stage.lowest = low;
    sum->product.stage.highest = high;
    return call.join(std::move(*sum));
  }
  GraphBuilder& builder = call.builder();
  TensorId x = call.tensor();
  if (call.ignores_nans()) x = call.replace_nans(x, builder.scalar(low, call.result()));
  return {builder.apply(Unary{Unary::Kind::kClamp, low, high}, {x})};
}

Translated select(const Call& call) { return {call.builder().apply(Select{}, call.tensors())}; }

// Between integers it wraps; from a float it rounds to even and saturates.
Translated cast(const Call& call) {
  const bool has_float = is_float(call.input().type) || is_float(call.output().type);
  return has_float ? unary<Unary::Kind::kConvert>(call) : unary<Unary::Kind::kCast>(call);
}

Translated look_up(const Call& call) {
  const std::vector<int64_t> entries = call.integers(1);
  if (call.input().type == Type::kInt16)
    return {call.builder().apply(Table{{entries.begin(), entries.end()}}, {call.tensor()}, call.result())};
  Lookup op;
  for (int value = INT8_MIN; value <= INT8_MAX; ++value)
    op.table.at(static_cast<uint8_t>(value)) = static_cast<uint8_t>(entries.at(value - INT8_MIN));
  return {call.builder().apply(op, {call.tensor()})};
}

// The specification says that single rounding meets the bounds of INEXACT_ROUND.
Translated rescale(const Call& call) {
  enum : uint8_t { kInput, kMultiplier, kShift, kInputZero, kOutputZero };
  const auto format = [&](const Value& value, std::string_view is_unsigned, size_t zero_point) {
    return call.centred(call.flag(is_unsigned) ? as_unsigned(format_of(value)) : format_of(value),
                        zero_point);
  };
  const std::vector<int64_t> multipliers = call.integers(kMultiplier);
  const std::vector<int64_t> shifts = call.integers(kShift);
  const bool rounds_twice = call.word("rounding_mode") == "DOUBLE_ROUND";
  const Rescale op{{multipliers.begin(), multipliers.end()},
                   {shifts.begin(), shifts.end()},
                   rounds_twice ? Rescale::Rounding::kDouble : Rescale::Rounding::kSingle};
  const Format result = format(call.output(), "output_unsigned", kOutputZero);
  if (std::optional<OpenSum> sum = call.open_sum(); sum && !sum->product.stage.rescale) {
    sum->product.stage.rescale = op;
    sum->product.result = result;
    return call.join(std::move(*sum));
  }
  const TensorId x = call.tensor_as(kInput, format(call.input(), "input_unsigned", kInputZero));
  return {call.builder().apply(op, {x}, result)};
}

}  // namespace

std::vector<Rule> element_rules() {
  using enum Unary::Kind;
  using enum Binary::Kind;
  return {{"ABS", unary<kAbs>},
          {"ADD", binary<kAdd>},
          {"ARITHMETIC_RIGHT_SHIFT", shift_right_arithmetic},
          {"BITWISE_AND", binary<kAnd>},
          {"BITWISE_NOT", unary<kNot>},
          {"BITWISE_OR", binary<kOr>},
          {"BITWISE_XOR", binary<kXor>},
          {"CAST", cast},
          {"CEIL", unary<kCeil>},
          {"CLAMP", clamp},
          {"CLZ", unary<kLeadingZeros>},
          {"COS", unary<kCos>},
          {"EQUAL", binary<kEqual>},
          {"ERF", unary<kErf>},
          {"EXP", unary<kExp>},
          {"FLOOR", unary<kFloor>},
          {"GREATER", binary<kGreater>},
          {"GREATER_EQUAL", binary<kGreaterOrEqual>},
          {"INTDIV", binary<kDivide>},
          {"LOG", unary<kLog>},
          {"LOGICAL_AND", binary<kAnd>},
          {"LOGICAL_LEFT_SHIFT", binary<kShiftLeft>},
          {"LOGICAL_NOT", unary<kNot>},
          {"LOGICAL_OR", binary<kOr>},
          {"LOGICAL_RIGHT_SHIFT", shift_right_logical},
          {"LOGICAL_XOR", binary<kXor>},
          {"MAXIMUM", extreme<kMaximum>},
          {"MINIMUM", extreme<kMinimum>},
          {"MUL", multiply, 2, "The shift must be a constant."},
          {"NEGATE", negate, 1, "Zero points must be constants."},
          {"POW", binary<kPower>},
          {"RECIPROCAL", unary<kReciprocal>},
          {"RESCALE", rescale, 1,
           "All inputs but the first must be constants. INEXACT_ROUND is done as SINGLE_ROUND."},
          {"RSQRT", unary<kRsqrt>},
          {"SELECT", select},
          {"SIGMOID", unary<kSigmoid>},
          {"SIN", unary<kSin>},
          {"SUB", binary<kSubtract>},
          {"TABLE", look_up, 1, kConstantOperands},
          {"TANH", unary<kTanh>}};
}

}  // namespace hexlane::tosa

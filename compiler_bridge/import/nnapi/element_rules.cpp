#include "compiler_bridge/import/nnapi/call.h"

namespace hexlane::nnapi {
namespace {

using graph::Reduce;

auto function(Unary op) {
  return [op](const Call& call) { return call.builder.apply(op, {call.tensor()}, call.result()); };
}

auto function(Unary::Kind kind) { return function(Unary{kind}); }

auto arithmetic(Binary::Kind kind) {
  return [kind](const Call& call) {
    // NNAPI rounds a quotient of integers down.
    const bool floors = kind == Binary::Kind::kDivide && call.result().is_plain();
    const TensorId y = call.builder.apply(Binary{floors ? Binary::Kind::kFloorDivide : kind},
                                          {call.tensor(0), call.tensor(1)}, call.result());
    return call.has(2) ? call.activated(y, 2) : y;
  };
}

TensorId elu(const Call& call) { return function({Unary::Kind::kElu, call.real(1)})(call); }

// It takes no notice of scales.
TensorId cast(const Call& call) {
  const TensorId stored = call.builder.relabel(call.tensor(), {call.operand(0).type});
  const DataType type = call.result().type;
  const Unary::Kind kind = call.result().is_quantised() && call.builder.format(stored).is_plain()
                               ? Unary::Kind::kConvert
                               : Unary::Kind::kCast;
  return call.builder.relabel(call.builder.apply(Unary{kind}, {stored}, {type}), call.result());
}

TensorId select(const Call& call) {
  return call.builder.apply(graph::Select{}, {call.tensor(0), call.tensor(1), call.tensor(2)}, call.result());
}

auto softmax(bool takes_log) {
  return [takes_log](const Call& call) {
    return call.builder.apply(graph::Softmax{call.axis(2), call.real(1), takes_log}, {call.tensor()},
                              call.result());
  };
}

auto reduction(Reduce::Kind kind) {
  return [kind](const Call& call) {
    return call.with_an_axis(graph::reduce(call.builder, call.tensor(), kind, call.integers(1),
                                           call.integer(2) > 0, call.result()));
  };
}

auto index_of_extreme(bool finds_least) {
  return [finds_least](const Call& call) {
    return call.with_an_axis(
        common::arg_max(call.builder, call.tensor(), {call.axis(1), finds_least}, false, call.result()));
  };
}

TensorId l2_normalisation(const Call& call) {
  constexpr double kLeastSquaredNorm = 1e-12;
  return graph::l2_normalise(call.builder, call.tensor(), {call.axis(1)}, kLeastSquaredNorm, call.result());
}

}  // namespace

Rules element_rules() {
  using enum Unary::Kind;
  using enum Binary::Kind;
  return {{"ADD", "TTi>T", arithmetic(kAdd)},
          {"SUB", "TTi>T", arithmetic(kSubtract)},
          {"MUL", "TTi>T", arithmetic(kMultiply)},
          {"DIV", "TTi>T", arithmetic(kDivide)},
          {"MAXIMUM", "TT>T", arithmetic(kMaximum)},
          {"MINIMUM", "TT>T", arithmetic(kMinimum)},
          {"POW", "TT>T", arithmetic(kPower)},
          {"PRELU", "TT>T", arithmetic(kPrelu)},
          {"EQUAL", "TT>B", arithmetic(kEqual)},
          {"NOT_EQUAL", "TT>B", arithmetic(kNotEqual)},
          {"GREATER", "TT>B", arithmetic(kGreater)},
          {"GREATER_EQUAL", "TT>B", arithmetic(kGreaterOrEqual)},
          {"LESS", "TT>B", arithmetic(kLess)},
          {"LESS_EQUAL", "TT>B", arithmetic(kLessOrEqual)},
          {"LOGICAL_AND", "BB>B", arithmetic(kAnd)},
          {"LOGICAL_OR", "BB>B", arithmetic(kOr)},
          {"LOGICAL_NOT", "B>B", function(kNot)},
          {"SELECT", "Btt>t", select},
          {"RELU", "T>T", function(kRelu)},
          {"RELU1", "T>T", function({kClamp, -1, 1})},
          {"RELU6", "T>T", function({kClamp, 0, 6})},
          {"LOGISTIC", "T>T", function(kSigmoid)},
          {"TANH", "T>T", function(kTanh)},
          {"HARD_SWISH", "T>T", function(kHardSwish)},
          {"ELU", "Tf>T", elu},
          {"ABS", "T>T", function(kAbs)},
          {"EXP", "T>T", function(kExp)},
          {"FLOOR", "T>T", function(kFloor)},
          {"LOG", "T>T", function(kLog)},
          {"NEG", "T>T", function(kNegate)},
          {"RSQRT", "T>T", function(kRsqrt)},
          {"SIN", "T>T", function(kSin)},
          {"SQRT", "T>T", function(kSqrt)},
          {"DEQUANTIZE", "t>t", function(kConvert)},
          {"QUANTIZE", "t>t", function(kConvert)},
          {"CAST", "t>t", cast},
          {"SOFTMAX", "Tf|i>T", softmax(false)},
          {"LOG_SOFTMAX", "Tfi>T", softmax(true)},
          {"L2_NORMALIZATION", "T|i>T", l2_normalisation},
          {"MEAN", "TIi>T", reduction(Reduce::Kind::kMean)},
          {"REDUCE_ALL", "BIb>B", reduction(Reduce::Kind::kMin)},
          {"REDUCE_ANY", "BIb>B", reduction(Reduce::Kind::kMax)},
          {"REDUCE_MAX", "TIb>T", reduction(Reduce::Kind::kMax)},
          {"REDUCE_MIN", "TIb>T", reduction(Reduce::Kind::kMin)},
          {"REDUCE_PROD", "TIb>T", reduction(Reduce::Kind::kProduct)},
          {"REDUCE_SUM", "TIb>T", reduction(Reduce::Kind::kSum)},
          {"ARGMAX", "ti>I", index_of_extreme(false)},
          {"ARGMIN", "ti>I", index_of_extreme(true)}};
}

}  // namespace hexlane::nnapi

#include "compiler_bridge/precision/precision.h"

#include <cmath>

#include "compiler_bridge/compose/graph_builder.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;
using enum DataType;
using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Reals = std::vector<double>;

constexpr Format kFloat{kF32};
constexpr Format kCodeFormat{kU8, Encoding{0.5, 3}};
constexpr Binary kSumOf{Binary::Kind::kAdd};
constexpr Binary kProductOf{Binary::Kind::kMultiply};
constexpr Unary kCast{Unary::Kind::kCast};
constexpr double kLowestFloat = -3.4e38;

class PrecisionTest : public testing::Test {
 protected:
  TensorId input(const std::string& name, const Shape& shape, const Reals& stored,
                 const Format& format = kFloat) {
    inputs_.push_back(encode(format.type, stored));
    return builder_.input(name, shape, format);
  }

  TensorId constant(const Shape& shape, const Reals& values) {
    return builder_.constant(values, shape, kFloat);
  }

  TensorId node(const std::string& name, const Operator& op, const std::vector<TensorId>& inputs,
                const Format& format = kFloat) {
    return builder_.at(name).apply(op, inputs, format);
  }

  void convert(TensorId result, const PrecisionOptions& options = {}) {
    builder_.output(builder_.at("end").reshape(result, {1, 1, 1, 1, builder_.tensor(result).elements()}),
                    "y");
    graph_ = builder_.finish();
    const Graph before = graph_;
    apply_precision(graph_, options, {[&] { return CalibrationData{inputs_, "the test's input"}; }});
    EXPECT_THAT(find_problems(graph_), IsEmpty());
    for (const auto& ends : {before.inputs, before.outputs}) {
      for (const TensorId id : ends) EXPECT_EQ(describe(graph_.tensors[id]), describe(before.tensors[id]));
    }
  }

  const Node& named(const std::string& name) const {
    const auto found = std::ranges::find(graph_.nodes, name, &Node::name);
    ensure(found != graph_.nodes.end(), "no such node");
    return *found;
  }
  const Tensor& result(const std::string& name) const { return graph_.tensors[named(name).output()]; }
  const Tensor& operand(const std::string& name, size_t input) const {
    return graph_.tensors[named(name).inputs.at(input)];
  }

  static Reals ends_of(const Tensor& tensor) {
    return {tensor.dequantise(info(tensor.type).min), tensor.dequantise(info(tensor.type).max)};
  }

  GraphBuilder builder_;
  std::vector<Bytes> inputs_;
  Graph graph_;
};

TEST_F(PrecisionTest, Fp16ConvertsAtTheEdgesAndKeepsParametersWide) {
  TensorId x = input("x", {1, 1, 1, 2}, {1, 2});
  x = node("dense", Convolution{}, {x, constant({1, 1, 2, 2}, {0.1, 1, 2, 3}), constant({2}, {0.1, 1e6})});
  x = node("partial", Unary{Unary::Kind::kExp}, {x}, kWideFloat);
  convert(node("norm", Norm{3, 4, 1e-5}, {x, constant({2}, {0.1, 0.2})}), {Precision::kFp16});
  EXPECT_EQ(operand("dense", 0).type, kF16);
  EXPECT_THAT(operand("dense", 1).real_values(), ElementsAre(1638 * 0x1p-14, 1, 2, 3));
  EXPECT_THAT(operand("dense", 2).real_values(), ElementsAre(0.1F, 1e6));
  EXPECT_EQ(result("partial").type, kF32);
  EXPECT_EQ(operand("norm", 1).type, kF32);
  EXPECT_EQ(result("norm").type, kF16);
  EXPECT_EQ(graph_.nodes.size(), 6);
  EXPECT_THAT(graph_.assumptions,
              ElementsAre(HasSubstr("fp16"), HasSubstr("layer 'dense' out of the range")));
}

TEST_F(PrecisionTest, FloatsThatAreOnlyQuantisedOrDequantisedNeedNoFp16) {
  TensorId x = node("turn", Transpose{{1, 0}}, {input("x", {2, 1}, {1, 2})});
  x = node("work", Unary{Unary::Kind::kTanh}, {node("in", Unary{}, {x}, kCodeFormat)}, kCodeFormat);
  convert(node("out", Unary{}, {x}));
  EXPECT_THAT(to_text(graph_), testing::Not(HasSubstr("f16")));
  EXPECT_THAT(graph_.assumptions, IsEmpty());
  EXPECT_THAT(message_of<InputError>([&] { apply_precision(graph_, {Precision::kW8A8}, {}); }),
              HasSubstr("none to convert"));
}

TEST_F(PrecisionTest, Fp16SaturatesFiniteValuesOnly) {
  TensorId x =
      node("mask", kSumOf, {input("x", {3}, {1, 2, 3}), constant({3}, {kLowestFloat, -kInfinity, 1e5})});
  x = node("pad", Pad{{1}, {0}, Pad::Mode::kConstant, kLowestFloat}, {x});
  x = node("small", kProductOf, {x, constant({}, {1e-9})});
  convert(node("clamp", Unary{Unary::Kind::kClamp, kLowestFloat, kInfinity}, {x}), {Precision::kFp16});
  EXPECT_THAT(operand("mask", 1).real_values(), ElementsAre(-65504, -kInfinity, 65504));
  EXPECT_EQ(std::get<Pad>(named("pad").op).value, -65504);
  EXPECT_THAT(operand("small", 1).real_values(), ElementsAre(1e-9F));
  EXPECT_EQ(std::get<Unary>(named("clamp").op).alpha, -65504);
  EXPECT_EQ(std::get<Unary>(named("clamp").op).beta, kInfinity);
  EXPECT_THAT(graph_.assumptions, Contains(HasSubstr("saturate at 65504")));
}

TEST_F(PrecisionTest, PositionsStayWideUntilTheyAreBounded) {
  TensorId x = node("cast", kCast, {input("positions", {2, 1}, {4097, 100001}, {kI32})});
  x = node("angles", MatMul{}, {x, constant({1, 2}, {1, 0.1})});
  convert(node("sine", Unary{Unary::Kind::kSin}, {x}));
  EXPECT_EQ(operand("angles", 0).type, kF32);
  EXPECT_EQ(operand("angles", 1).type, kF32);
  EXPECT_EQ(operand("sine", 0).type, kF32);
  EXPECT_EQ(result("sine").type, kF16);
  EXPECT_THAT(graph_.assumptions, Contains(HasSubstr("wide integers")));
}

TEST_F(PrecisionTest, AnIntegerInputDoesNotKeepAWholeNetworkWide) {
  const TensorId x = node("cast", kCast, {input("samples", {1, 1, 1, 2}, {5, 7}, {kI16})});
  convert(node("dense", Convolution{}, {x, constant({1, 1, 2, 1}, {1, 2})}));
  EXPECT_EQ(operand("dense", 0).type, kF16);
}

TEST_F(PrecisionTest, WeightsAreSymmetricForEachChannelAndAReluIsARange) {
  TensorId x = input("x", {1, 1, 2, 2}, {-1, 0, 4.1, 1});
  x = node("dense", Convolution{}, {x, constant({1, 1, 2, 2}, {1, 0.0127, 1.27, -0.005})});
  x = node("turn", Transpose{{0, 3, 1, 2}}, {x});
  convert(node("relu", Unary{Unary::Kind::kRelu}, {x}), {Precision::kW8A8});
  EXPECT_NEAR(operand("dense", 0).encoding().scale, 0.02, 1e-8);
  EXPECT_EQ(operand("dense", 0).encoding().zero_point, 50);
  const Tensor& weights = operand("dense", 1);
  EXPECT_THAT(decode(kI8, weights.contents().bytes(), 4), ElementsAre(100, 127, 127, -50));
  EXPECT_NEAR(weights.encoding(1).scale, 1e-4, 1e-10);
  EXPECT_THAT(ends_of(result("dense")), ElementsAre(0, DoubleNear(5.37, 1e-5)));
  EXPECT_TRUE(is_any_of<Reshape>(named("relu").op));
  EXPECT_THAT(graph_.assumptions, Contains(HasSubstr("the test's input")));
}

TEST_F(PrecisionTest, AReluDoesNotClipWhatOthersRead) {
  const TensorId x = node("negate", Unary{Unary::Kind::kNegate}, {input("x", {2}, {-1, 4.1})});
  convert(node("sum", kSumOf, {x, node("relu", Unary{Unary::Kind::kRelu}, {x})}), {Precision::kW8A8});
  EXPECT_THAT(ends_of(result("negate")), ElementsAre(DoubleNear(-4.1, 1e-5), DoubleNear(1, 1e-5)));
  EXPECT_TRUE(is_any_of<Unary>(named("relu").op));
}

TEST_F(PrecisionTest, BlocksAreWholeMultiplesOfTheirChannelsScale) {
  const TensorId x = input("x", {1, 1, 1, 5}, {1, 1, 1, 1, 1});
  convert(node("dense", Convolution{}, {x, constant({1, 1, 5, 1}, {112, -32, 14, 2, 0})}),
          {Precision::kW4A16, 2});
  const Tensor& weights = operand("dense", 1);
  EXPECT_EQ(operand("dense", 0).type, kU16);
  EXPECT_THAT(decode(kI4, weights.contents().bytes(), 5), ElementsAre(7, -2, 7, 1, 0));
  EXPECT_THAT(weights.real_values(), ElementsAre(112, -32, 14, 2, 0));
}

TEST_F(PrecisionTest, ADeadChannelStillHoldsItsBias) {
  const TensorId x = input("x", {1, 1, 1, 1}, {1});
  convert(node("dense", Convolution{}, {x, constant({1, 1, 1, 2}, {1, 0}), constant({2}, {0, 3})}),
          {Precision::kW8A16});
  EXPECT_LT(3 / (operand("dense", 0).encoding().scale * operand("dense", 1).encoding(1).scale), INT32_MAX);
}

TEST_F(PrecisionTest, ConcatsShareBoundedFunctionsAreFixedAndSecondOperandsAreBytes) {
  const TensorId x = input("x", {1, 2}, {-0.5, 0.25});
  const TensorId all = node("join", Concat{0}, {node("exp", Unary{Unary::Kind::kExp}, {x}), x});
  const TensorId gate = node("sigmoid", Unary{Unary::Kind::kSigmoid}, {all});
  const TensorId square = node("square", MatMul{}, {gate, gate});
  convert(node("product", MatMul{}, {square, node("tanh", Unary{Unary::Kind::kTanh}, {all})}),
          {Precision::kW8A16});
  EXPECT_THAT(ends_of(result("exp")), ElementsAre(DoubleNear(-0.5, 1e-4), DoubleNear(std::exp(0.25), 1e-4)));
  EXPECT_EQ(operand("square", 0).format(), (Format{kU16, Encoding{0x1p-16, 0}}));
  EXPECT_EQ(operand("square", 1).type, kU8);
  EXPECT_EQ(result("tanh").format(), (Format{kU8, Encoding{0x1p-7, 128}}));
}

TEST_F(PrecisionTest, ATableKeepsTheRangeOfRowsThatCalibrationMissed) {
  const TensorId rows =
      node("embed", Gather{}, {constant({3, 1}, {1, -10, 41}), input("ids", {1}, {0}, {kI64})});
  convert(node("abs", Unary{Unary::Kind::kAbs}, {rows}), {Precision::kW8A8});
  EXPECT_THAT(decode(kU8, operand("embed", 0).contents().bytes(), 3), ElementsAre(55, 0, 255));
  EXPECT_EQ(operand("embed", 1).format(), Format{kI64});
}

TEST_F(PrecisionTest, AMaskThatCalibrationDidNotUseStillHasRoom) {
  const TensorId keeps = input("keeps", {2}, {1, 1}, {kBool});
  const TensorId mask = node("mask", Select{}, {keeps, constant({}, {0}), constant({}, {-kInfinity})});
  const TensorId scores = node("masked", kSumOf, {input("scores", {2}, {1, 3}), mask});
  convert(node("softmax", Softmax{}, {scores}), {Precision::kW8A8});
  const double floor = 3 - std::log(2 * 512);
  EXPECT_THAT(ends_of(result("masked")), ElementsAre(DoubleNear(floor, 0.02), DoubleNear(3, 0.02)));
  EXPECT_THAT(ends_of(result("mask")), ElementsAre(DoubleNear(floor - 3, 0.02), 0));
}

TEST_F(PrecisionTest, WhatNoRangeHoldsStaysFloat) {
  const TensorId x = node("log", Unary{Unary::Kind::kLog}, {input("x", {2}, {0, 3})});
  convert(node("exp", Unary{Unary::Kind::kExp}, {x}), {Precision::kW8A8});
  EXPECT_EQ(result("log").type, kF32);
  EXPECT_EQ(result("exp").type, kU8);
  EXPECT_THAT(graph_.assumptions, Contains(HasSubstr("stay float: 'log'")));
}

}  // namespace
}  // namespace hexlane::test

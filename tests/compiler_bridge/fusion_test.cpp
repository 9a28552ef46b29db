// What joining element-wise nodes does to layers, cycles and values.

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/passes/passes.h"
#include "sim/run/run.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;
using testing::ElementsAre;

class Fusion : public testing::Test {
 protected:
  struct Outcome {
    std::vector<std::vector<std::string>> layers;  // The nodes of each.
    Cycle cycles = 0;
    Bytes output;
  };

  // Real values from `low` to `high`.
  static Format over(DataType type, double low, double high) {
    if (info(type).is_float) return {type};
    const double scale =
        static_cast<float>((high - low) / static_cast<double>(info(type).max - info(type).min));
    return {type, Encoding{scale, info(type).min - std::llround(low / scale)}};
  }

  TensorId image(const std::string& name, const Format& format) {
    return builder_.input(name, {1, 24, 24, 128}, format);
  }
  TensorId node(const std::string& name, Binary::Kind kind, TensorId a, TensorId b, const Format& format) {
    return builder_.at(name).apply(Binary{kind}, {a, b}, format);
  }
  TensorId node(const std::string& name, Unary::Kind kind, TensorId x, const Format& format) {
    return builder_.at(name).apply(Unary{kind}, {x}, format);
  }

  void finish(TensorId output) {
    builder_.output(output, "y");
    graph_ = std::exchange(builder_, {}).finish();
    passes::invent_weights(graph_, 1);
  }

  Outcome checked(const std::vector<std::string>& without = {}) const {
    const Machine machine = load_machine("base", {"dram.gb_per_s=800"});
    const sim::Model model{"test", graph_,
                           compile(graph_, machine, {.optimisations = Optimisations::without(without)})};
    const sim::RunResult result = sim::run(model, machine, {.check = true});
    EXPECT_THAT(result.mismatches, testing::IsEmpty());
    Outcome outcome{.cycles = result.simulation.statistics.cycles,
                    .output = result.simulation.outputs.back()};
    for (const Layer& layer : model.program().layers) outcome.layers.push_back(layer.nodes);
    return outcome;
  }

  double largest_difference(const Outcome& a, const Outcome& b) const {
    const Tensor& output = graph_.tensors[graph_.outputs.back()];
    double largest = 0;
    for (int64_t at = 0; at < output.elements(); ++at) {
      largest = std::max(largest, std::abs(load_number(output.type, a.output.data(), at) -
                                           load_number(output.type, b.output.data(), at)));
    }
    return largest;
  }

  GraphBuilder builder_;
  Graph graph_;
};

TEST_F(Fusion, MakesOnePassOfAGatedResidual) {
  using enum Binary::Kind;
  for (const DataType type : {DataType::kU8, DataType::kI8, DataType::kU16, DataType::kI16, DataType::kF16}) {
    SCOPED_TRACE(info(type).name);
    const Format usual = over(type, -4, 4);
    const TensorId gate = builder_.weights("gate", {128}, over(type, 0, 1));
    // This range is too small, so the product saturates.
    TensorId x = node("gated", kMultiply, image("x", usual), gate, over(type, -0.5, 0.5));
    x = node("add", kAdd, x, image("residual", usual), usual);
    finish(node("relu", Unary::Kind::kRelu, x, usual));
    const Outcome joined = checked();
    const Outcome apart = checked({"fusion"});
    EXPECT_THAT(joined.layers, ElementsAre(ElementsAre("gated", "add", "relu")));
    EXPECT_EQ(apart.layers.size(), 3);
    EXPECT_LT(joined.cycles, apart.cycles);
    EXPECT_EQ(largest_difference(joined, apart), 0);
  }
}

TEST_F(Fusion, KeepsARoundingThatMatters) {
  using enum Binary::Kind;
  const Format fine = over(DataType::kU8, -1, 1);
  const TensorId coarse = node("first", kAdd, image("a", fine), image("b", fine), over(DataType::kU8, -8, 8));
  finish(node("second", kAdd, coarse, image("c", fine), fine));
  EXPECT_EQ(checked().output, checked({"fusion"}).output);
}

TEST_F(Fusion, LeavesAResultThatIsReadElsewhere) {
  const Format usual = over(DataType::kU8, -4, 4);
  const TensorId sum = node("add", Binary::Kind::kAdd, image("a", usual), image("b", usual), usual);
  builder_.output(sum, "sum");
  finish(node("relu", Unary::Kind::kRelu, sum, usual));
  EXPECT_THAT(checked().layers, ElementsAre(ElementsAre("add"), ElementsAre("relu")));
}

TEST_F(Fusion, FoldsAClampIntoItsProductUnlessSwitchedOff) {
  const Format usual = over(DataType::kU8, -4, 4);
  TensorId x = image("x", usual);
  const TensorId weights = builder_.weights("w", {1, 1, 128, 128}, over(DataType::kU8, -1, 1));
  const TensorId product = builder_.at("conv").apply(Convolution{}, {x, weights}, usual);
  finish(node("add", Binary::Kind::kAdd, node("relu", Unary::Kind::kRelu, product, usual), x, usual));
  const Outcome folded = checked();
  const Outcome apart = checked({"fusion"});
  EXPECT_THAT(folded.layers, ElementsAre(ElementsAre("conv", "relu"), ElementsAre("add")));
  EXPECT_EQ(apart.layers.size(), 3);
  EXPECT_EQ(folded.output, apart.output);
}

TEST_F(Fusion, MakesOneTableOfFunctionsOfOneByte) {
  const Format usual = over(DataType::kU8, -4, 4);
  const TensorId x = image("x", usual);
  const TensorId gate = node("sigmoid", Unary::Kind::kSigmoid, x, over(DataType::kU8, 0, 1));
  const TensorId swish = node("swish", Binary::Kind::kMultiply, x, gate, usual);
  finish(node("tanh", Unary::Kind::kTanh, swish, usual));
  const Outcome table = checked();
  const Outcome computed = checked({"tables"});
  EXPECT_THAT(table.layers, ElementsAre(ElementsAre("sigmoid", "swish", "tanh")));
  EXPECT_THAT(checked({"fusion"}).layers.size(), 3);
  EXPECT_LT(3 * table.cycles, computed.cycles);
  EXPECT_LE(largest_difference(table, computed), 1);
}

}  // namespace
}  // namespace hexlane::test

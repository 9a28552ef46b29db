
#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/workloads/builtin.h"
#include "hw/simulator/simulate.h"
#include "isa/semantics/matrix_registers.h"
#include "sim/run/run.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Format bytes(double scale, int64_t zero_point) {
  return {DataType::kU8, Encoding{scale, zero_point}};
}
constexpr Format kCode = bytes(0.03, 120);

Graph ending_in(GraphBuilder& builder, TensorId output) {
  builder.output(output, builder.tensor(output).name);
  return builder.finish();
}

sim::Model model_of(Graph graph, const Machine& machine, const CompileOptions& options = {}) {
  passes::invent_weights(graph, 1);
  Compilation compilation = compile(graph, machine, options);
  return {"test", std::move(graph), std::move(compilation)};
}

std::vector<std::string> layer_names(const sim::Model& model) {
  std::vector<std::string> names;
  for (const Layer& layer : model.program().layers) names.push_back(layer.name);
  return names;
}

reference::CheckResult check(const sim::Model& model, const Machine& machine) {
  return sim::run(model, machine, {.check = true})
      .check.value_or(reference::CheckResult{.mismatch = "not checked"});
}

// One node for each kernel and each form of it.
Graph every_kernel() {
  GraphBuilder builder;
  const auto constant = [&](const char* name, const Shape& shape) {
    return builder.weights(name, shape, bytes(0.01, 100));
  };
  const TensorId input = builder.input("x", {1, 6, 20, 40}, kCode);
  TensorId x = builder.at("pad").apply(Pad{{0, 1, 2, 0}, {0, 1, 0, 0}, Pad::Mode::kReflect}, {input});
  x = builder.at("depthwise").apply(Convolution{.groups = 40}, {x, constant("dw", {3, 3, 1, 40})}, kCode);
  x = builder.at("norm").apply(Norm{3, 4, 1e-5}, {x, constant("gain", {40}), constant("shift", {40})}, kCode);
  x = builder.at("dense").apply(Convolution{}, {x, constant("w", {1, 1, 40, 40}), constant("b", {40})},
                                kCode);
  x = builder.at("table").apply(Unary{Unary::Kind::kTanh}, {x}, bytes(0.01, 128));
  x = builder.at("scale").apply(ScaleShift{}, {x, constant("s", {40}), constant("t", {40})}, kCode);
  x = builder.at("sum").apply(Binary{Binary::Kind::kAdd}, {x, input}, bytes(0.06, 128));
  x = builder.at("product").apply(Binary{Binary::Kind::kMultiply}, {x, input}, bytes(0.2, 128));
  x = builder.at("steep").apply(ScaleShift{}, {x, constant("u", {40})}, bytes(0.00001, 128));
  return ending_in(builder, builder.at("transpose").apply(Transpose{{0, 3, 1, 2}}, {x}));
}

// A small slip for each kind of kernel: swapped lanes, a wrong factor, the wrong part of a table, or one
// product left out.
void plant_error(Instruction& instruction) {
  switch (instruction.op) {
    case Op::kVsatUb: std::swap(instruction.fields[1], instruction.fields[2]); break;
    case Op::kVmpySf: instruction.fields[1] = instruction.fields[2]; break;
    case Op::kVlut32Or: instruction.immediate ^= 1; break;
    case Op::kMxSet:
      instruction.immediate -= matrix_register_table()[instruction.fields[0]].name == "depth" ? 1 : 0;
      break;
    default: break;
  }
}

TEST(Check, FailsAtTheNodeWhoseKernelIsWrong) {
  const Machine machine = load_machine("base");
  const sim::Model good =
      model_of(every_kernel(), machine, {.optimisations = Optimisations::without({"fusion"})});
  ASSERT_EQ(check(good, machine).mismatch, "");
  ASSERT_EQ(good.program().layers.size(), 10);
  for (int layer = 1; layer < 10; ++layer) {
    sim::Model bad = good;
    Program& program = bad.compilation.program;
    for (size_t at = 0; at < program.packets.size(); ++at) {
      if (program.origins[at].layer == layer)
        std::ranges::for_each(program.packets[at].instructions, plant_error);
    }
    EXPECT_EQ(check(bad, machine).failed_node, program.layers[layer].name);
  }
}

TEST(Check, FailsWhenDmaPadsTheWrongWay) {
  const Machine machine = load_machine("base");
  sim::Model model = model_of(every_kernel(), machine);
  Graph wrong = model.graph.value_or(Graph{});
  std::get<Pad>(wrong.nodes[0].op).mode = Pad::Mode::kSymmetric;
  model.compilation = compile(wrong, machine);
  EXPECT_THAT(check(model, machine).mismatch, HasSubstr("node 'pad' (Pad) differs"));
}

TEST(Check, NoticesABiasOfASingleStep) {
  const Machine machine = load_machine("base");
  sim::Model model = model_of(every_kernel(), machine);
  Graph wrong = model.graph.value_or(Graph{});
  wrong.tensors[wrong.nodes[3].output()].encodings[0].zero_point += 1;
  model.compilation = compile(wrong, machine);
  EXPECT_EQ(check(model, machine).failed_node, "dense");
}

TEST(Check, CarriesAnIntervalThroughAFusedNode) {
  GraphBuilder builder;
  TensorId x = builder.at("gelu").apply(Unary{Unary::Kind::kGelu}, {builder.input("x", {4096}, kCode)},
                                        bytes(0.02, 10));
  x = builder.at("tanh").apply(Unary{Unary::Kind::kTanh}, {x}, bytes(0.004, 50));
  const Machine machine = load_machine("base");
  sim::Model model = model_of(ending_in(builder, x), machine);
  EXPECT_THAT(model.program().layers.at(0).nodes, ElementsAre("gelu", "tanh"));
  const reference::CheckResult result = check(model, machine);
  EXPECT_EQ(result.mismatch, "");
  EXPECT_EQ(result.nodes_compared, 1);
  EXPECT_EQ(result.elements_compared, 4096);

  Graph wrong = model.graph.value_or(Graph{});
  wrong.nodes[0].op = Unary{Unary::Kind::kRelu};
  model.compilation = compile(wrong, machine);
  EXPECT_EQ(check(model, machine).failed_node, "tanh");
}

TEST(Passes, CancelTransposesAcrossReshapesAndElementwiseNodes) {
  GraphBuilder builder;
  TensorId x =
      builder.at("to_nchw").apply(Transpose{{0, 3, 1, 2}}, {builder.input("x", {1, 4, 5, 24}, kCode)});
  x = builder.at("flat").reshape(x, {1, 24, 20});
  x = builder.at("scale").apply(Binary{Binary::Kind::kMultiply},
                                {x, builder.weights("c", {24, 1}, bytes(0.01, 0))}, kCode);
  x = builder.at("gelu").apply(Unary{Unary::Kind::kGelu}, {x}, kCode);
  const Machine machine = load_machine("base");
  const sim::Model model =
      model_of(ending_in(builder, builder.at("back").apply(Transpose{{0, 2, 1}}, {x})), machine);
  EXPECT_THAT(layer_names(model), ElementsAre("scale", "gelu"));
  EXPECT_THAT(model.program().layers[0].nodes, ElementsAre("to_nchw", "flat", "scale"));
  EXPECT_THAT(model.program().layers[1].nodes, ElementsAre("gelu", "back"));
  EXPECT_EQ(check(model, machine).mismatch, "");
}

TEST(Passes, FoldZeroPaddingAndClampsIntoAConvolution) {
  GraphBuilder builder;
  const Pad zeros{{0, 1, 1, 0}, {0, 1, 1, 0}, Pad::Mode::kConstant, kCode.nearest(0)};
  TensorId x = builder.at("pad").apply(zeros, {builder.input("x", {1, 9, 9, 8}, kCode)});
  x = builder.at("conv").apply(Convolution{}, {x, builder.weights("w", {3, 3, 8, 16}, bytes(0.01, 128))},
                               kCode);
  const Machine machine = load_machine("tiny");
  const sim::Model model =
      model_of(ending_in(builder, builder.at("relu").apply(Unary{Unary::Kind::kRelu}, {x}, kCode)), machine);
  ASSERT_THAT(layer_names(model), ElementsAre("conv"));
  EXPECT_THAT(model.program().layers[0].nodes, ElementsAre("pad", "conv", "relu"));
  EXPECT_EQ(check(model, machine).mismatch, "");
}

TEST(Schedule, SplitsASumThatDoesNotFitTcm) {
  const Machine machine = load_machine("tiny", {"tcm.kib=4"});
  EXPECT_EQ(check(model_of(workloads::make_builtin("gemm:20x20x70000"), machine), machine).mismatch, "");
}

TEST(Schedule, ShortRunsDoNotReachDram) {
  const Machine machine = load_machine("base", {"tcm.kib=64"});
  for (const Operator& op :
       {Operator(Transpose{{0, 1, 4, 2, 5, 3}}), Operator(Pad{Shape(6), {0, 0, 0, 0, 0, 1}})}) {
    GraphBuilder builder;
    const TensorId x = builder.input("x", {1, 128, 128, 3, 2, 2}, kCode);
    const int64_t bytes = builder.tensor(x).bytes();
    const sim::RunResult result = sim::run(
        model_of(ending_in(builder, builder.at("y").apply(op, {x})), machine), machine, {.check = true});
    EXPECT_THAT(result.mismatches, testing::IsEmpty());
    EXPECT_LT(result.simulation.statistics.totals.of(Counter::kDramReadBytes), bytes + bytes / 10);
  }
}

TEST(Schedule, CodeDoesNotGrowWithTheTensors) {
  const Machine machine = load_machine("base", {"tcm.kib=512"});
  const auto packets = [&](int64_t rows) {
    return model_of(workloads::make_builtin("gemm:m=" + std::to_string(rows)), machine)
        .program()
        .packets.size();
  };
  // Both sizes get the same tiling, so only a ragged last tile can make a difference.
  EXPECT_NEAR(packets(1 << 20), packets(1 << 16), 16);
}

TEST(Schedule, AddressesPastFourGibibytesWork) {
  const Machine machine = load_machine("base");
  const sim::Model model = model_of(workloads::make_builtin("gemm:1x65536x65536"), machine);
  ASSERT_GT(model.program().regions.back().address, UINT32_MAX);
  EXPECT_GE(
      simulate(model.program(), machine, {}, {.values = false}).statistics.totals.of(Counter::kDramReadBytes),
      int64_t{1} << 32);
}

TEST(InventedWeights, FollowTheSeedAndKeepEveryLayerAlive) {
  const Machine machine = load_machine("base");
  const auto tapped = [&](uint64_t seed) {
    const sim::Model model = sim::load_model({.model = "builtin:vocoder", .seed = seed}, machine);
    return simulate(model.program(), machine, sim::run(model, machine, {}).inputs, {.taps = true}).tapped;
  };
  const std::vector<Bytes> layers = tapped(1);
  for (const Bytes& layer : layers) {
    std::array<int64_t, 256> counts{};
    for (const uint8_t value : layer) ++counts[value];
    EXPECT_LT(std::ranges::count(counts, 0), 256 - 60);
    EXPECT_LT(counts[255] * 20, layer.size());
  }
  EXPECT_NE(layers.back(), tapped(2).back());
}

// Each wait that the compiler leaves is needed: without it the run faults.
void expect_every_wait_is_needed(const Program& compiled, const Machine& machine) {
  int waits = 0;
  for (size_t at = 0; at < compiled.packets.size(); ++at) {
    for (size_t slot = 0; slot < compiled.packets[at].instructions.size(); ++slot) {
      if (!info(compiled.packets[at].instructions[slot].op).mnemonic.ends_with("wait")) continue;
      ++waits;
      Program program = compiled;
      program.packets[at].instructions[slot] = {};
      EXPECT_THAT(message_of<Fault>([&] { simulate(program, machine, {}, {.values = false}); }),
                  HasSubstr("race on"))
          << "the wait in packet " << at << " on " << machine.name;
    }
  }
  EXPECT_GT(waits, 10);
  testing::Test::RecordProperty(fmt::format("waits_on_{}_{}", machine.name, machine.tcm.kib), waits);
}

std::vector<Machine> machines_for_waits() {
  return {load_machine("base"), load_machine("tiny"), load_machine("base", {"tcm.kib=16"})};
}

TEST(Waits, AreAllNeededByEveryKernel) {
  for (const Machine& machine : machines_for_waits())
    expect_every_wait_is_needed(model_of(every_kernel(), machine).program(), machine);
}

TEST_F(WithPublicFiles, EveryWaitOfTheConvNextBlockIsNeeded) {
  for (const Machine& machine : machines_for_waits()) {
    expect_every_wait_is_needed(
        sim::load_model({path("models/qnn/convnext_block/net.cpp")}, machine).program(), machine);
  }
}

}  // namespace
}  // namespace hexlane::test

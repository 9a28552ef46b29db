// Invented weights are run through the reference, which must find every activation alive.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/passes/samples.h"
#include "compiler_bridge/reference/interpreter.h"
#include "compiler_bridge/workloads/builtin.h"
#include "isa/support/random.h"

namespace hexlane::passes {
namespace {

using namespace graph;

std::vector<double> random_input(const Tensor& input, Random& random) {
  const Format format = input.format();
  std::vector<double> stored(input.elements());
  for (double& value : stored) {
    value = format.is_float()   ? format.nearest(2 * random.unit() - 1)
            : format.is_plain() ? random.between(0, 1)
                                : random.between(info(format.type).min, info(format.type).max);
  }
  return stored;
}

void expect_alive(const Tensor& tensor, const std::vector<double>& stored) {
  const Format format = tensor.format();
  SCOPED_TRACE(describe(tensor));
  if (format.is_float()) {
    EXPECT_GT(deviation_of(stored), 0.03);
    EXPECT_LT(std::sqrt(mean_square_of(stored)), 30);
    return;
  }
  const DataTypeInfo& type = info(format.type);
  const auto at_rails = std::ranges::count_if(stored, [&](double value) {
    return value != format.zero_point() && (value == type.min || value == type.max);
  });
  EXPECT_GT(deviation_of(stored), (type.max - type.min) / 128.0);
  EXPECT_LE(at_rails, std::ssize(stored) / 20);
}

TEST(Invention, KeepsTheWorkloadsAliveInEveryPrecision) {
  const PrecisionOptions precisions[] = {
      {Precision::kW8A8}, {Precision::kW8A16}, {Precision::kW4A16, 16}, {Precision::kFp16}};
  for (const char* name :
       {"resnet50:image=32,width=25,classes=100", "mobilenet_v2:image=32,width=50,classes=100",
        "vit:image=64,hidden=64,heads=2,ffn=128,classes=100",
        "bert:sequence=16,vocabulary=50,hidden=64,heads=2,ffn=128",
        "llm-decode:layers=12,context=15,vocabulary=100,hidden=64,heads=2,ffn=128"}) {
    for (const PrecisionOptions& precision : precisions) {
      SCOPED_TRACE(testing::Message() << name << " in precision " << &precision - precisions);
      Graph graph = workloads::make_builtin(name, precision);
      invent_weights(graph, 1);
      Random random(2);
      std::vector<reference::Bounds> values(graph.tensors.size());
      for (const TensorId input : graph.inputs)
        values[input].low = random_input(graph.tensors[input], random);
      for (const Node& node : graph.nodes) {
        reference::Values inputs;
        for (const TensorId input : node.inputs)
          inputs.push_back(values[input].low.empty() ? nullptr : &values[input]);
        values[node.output()] = reference::nearest_results(graph, node, inputs);
        if (is_any_of<Convolution, Norm>(node.op))
          expect_alive(graph.tensors[node.output()], values[node.output()].low);
      }
    }
  }
}

TEST(Invention, LeavesLargeWeightsAsSeeds) {
  for (const Precision precision : {Precision::kW4A16, Precision::kFp16, Precision::kFp32}) {
    Graph graph = workloads::make_builtin("llm-decode:llama-3-8b,layers=1", {precision});
    invent_weights(graph, 1);
    int64_t seeded = 0;
    for (const Tensor& tensor : graph.tensors) {
      if (!tensor.data || tensor.elements() < 1000) continue;
      EXPECT_TRUE(tensor.data->seeded()) << tensor.name;
      seeded += tensor.elements();
    }
    EXPECT_GT(seeded, 1'000'000'000);
  }
}

TEST(Invention, KeepsSharedIndicesWithinTheShortestAxis) {
  GraphBuilder builder;
  const TensorId indices = builder.weights("indices", {500}, {DataType::kI64});
  for (const int64_t rows : {1000, 7})
    builder.output(builder.apply(Gather{}, {builder.input("x", {rows}, {DataType::kF16}), indices}), "y");
  Graph graph = builder.finish();
  invent_weights(graph, 1);
  const auto [least, most] = std::ranges::minmax(graph.tensors[indices].real_values());
  EXPECT_EQ(least, 0);
  EXPECT_EQ(most, 6);
}

}  // namespace
}  // namespace hexlane::passes

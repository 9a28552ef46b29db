#include "compiler_bridge/passes/passes.h"

#include "compiler_bridge/compile.h"
#include "compiler_bridge/compose/graph_builder.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

graph::Graph tanh_of_bytes() {
  using namespace graph;
  GraphBuilder builder;
  const TensorId x = builder.input("x", {4, 8}, {DataType::kU8, Encoding{0.03, 120}});
  builder.output(builder.at("squash", "").apply(Unary{Unary::Kind::kTanh}, {x}), "y");
  return builder.finish();
}

void lengthen_the_output(graph::Graph& graph, const passes::Context&) {
  ++graph.tensors[graph.outputs[0]].shape[0];
}

TEST(Passes, TheOneThatBreaksTheGraphIsNamed) {
  const auto planted = std::to_array<passes::PassInfo>(
      {passes::kPasses.front(), {"lengthen", lengthen_the_output}, passes::kPasses.back()});
  const std::string message = message_of<std::logic_error>(
      [&] { passes::lowered(tanh_of_bytes(), load_machine("base"), {}, planted); });
  EXPECT_THAT(message,
              testing::StartsWith("lengthen broke the graph: node 'squash': its output 'y' is declared as"));
}

TEST(Passes, AGraphThatComesBrokenIsBlamedOnNone) {
  graph::Graph broken = tanh_of_bytes();
  broken.nodes.clear();
  EXPECT_EQ(message_of<std::logic_error>([&] { compile(broken, load_machine("base")); }),
            "import or precision broke the graph: nothing computes output 'y'");
}

TEST(Passes, AStageIsTheGraphAfterThatPass) {
  using testing::HasSubstr;
  const auto after = [](std::string_view stage, const std::vector<std::string>& without = {}) {
    return graph_after(tanh_of_bytes(), load_machine("base"),
                       {.optimisations = Optimisations::without(without)}, stage);
  };
  EXPECT_THAT(after("join-formulas"), HasSubstr("Unary.tanh(x)"));
  EXPECT_THAT(after("make-tables"), HasSubstr("Lookup(x)"));
  EXPECT_THAT(after("make-tables", {"tables"}), HasSubstr("Unary.tanh(x)"));
  EXPECT_EQ(after("lowered"), after(pass_names().back()));
  EXPECT_THAT(message_of<InputError>([&] { after("make-table"); }), HasSubstr("no pass 'make-table'"));
}

}  // namespace
}  // namespace hexlane::test

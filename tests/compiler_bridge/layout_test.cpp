#include "compiler_bridge/compose/composites.h"
#include "compiler_bridge/passes/passes.h"
#include "tests/support/random_runs.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;
using enum Binary::Kind;

const Format kBytes{DataType::kU8, Encoding{0.05, 120}};
const Format kHalves{DataType::kF16};

// Makes nodes on [N, C, H, W], as a framework that puts channels first would.
class ChannelsFirst {
 public:
  ChannelsFirst(const Shape& shape, const Format& format) : x(builder.input("x", shape, format)) {}

  TensorId apply(const Operator& op, const std::vector<TensorId>& inputs) { return next().apply(op, inputs); }

  TensorId pool(TensorId from) {
    const TensorId last = to_channels_last(next(), from);
    return to_channels_first(builder, builder.apply(Pool{.kind = Pool::Kind::kMax}, {last}));
  }

  TensorId ramp(const Shape& shape, const Format& format) {
    std::vector<double> values(element_count(shape));
    for (size_t at = 0; at < values.size(); ++at) values[at] = static_cast<double>(at % 23) / 8 - 1;
    return next().constant(values, shape, format);
  }

  TensorId step(int64_t kind, TensorId from) {
    const Shape shape = builder.shape(from);
    const Format format = builder.format(from);
    const int64_t channels = shape[1];
    switch (kind) {
      case 0: return apply(Unary{Unary::Kind::kSigmoid}, {from});
      case 1: return apply(Binary{kAdd}, {from, pool(from)});
      case 2:
        return apply(Binary{kMultiply}, {from, pool(apply(Reduce{Reduce::Kind::kMean, {2, 3}}, {from}))});
      case 3: return apply(Binary{kMultiply}, {apply(Reduce{Reduce::Kind::kMax, {1}}, {from}), from});
      case 4: return apply(Binary{kPrelu}, {from, ramp({channels, 1, 1}, {DataType::kF32})});
      case 5: return apply(Binary{kSubtract}, {ramp({channels, 1, shape[3]}, format), from});
      case 6: return apply(Concat{1}, {apply(Reduce{Reduce::Kind::kMin, {1}}, {from}), from, pool(from)});
      case 7: return next().slice(from, 1, 0, (channels + 1) / 2, 2);
      case 8: return apply(Pad{{0, 1, 0, 2}, {0, 0, 1, 0}, Pad::Mode::kEdge}, {from});
      case 9: return apply(Softmax{1}, {from});
      case 10:
        return apply(Select{}, {apply(Binary{kLess}, {from, ramp({shape[3]}, format)}), from, pool(from)});
      case 11: return apply(Gather{2}, {from, builder.constant({0, -1, 0}, {3}, {DataType::kI64})});
      default: return upsample(from, shape);
    }
  }
  static constexpr int64_t kKinds = 13;

  GraphBuilder builder;
  TensorId x;

 private:
  GraphBuilder& next() { return builder.at(fmt::format("node{}", nodes_++)); }

  TensorId upsample(TensorId from, const Shape& shape) {
    const TensorId spread = next().reshape(from, {shape[0], shape[1], shape[2], 1, shape[3], 1});
    return builder.reshape(builder.apply(Broadcast{{shape[0], shape[1], shape[2], 2, shape[3], 2}}, {spread}),
                           {shape[0], shape[1], 2 * shape[2], 2 * shape[3]});
  }

  int nodes_ = 0;
};

int64_t transposes_left(Graph graph) {
  passes::fold_layouts(graph, {load_machine("base")});
  EXPECT_THAT(find_problems(graph), testing::IsEmpty());
  return std::ranges::count_if(graph.nodes, [](const Node& node) { return is_any_of<Transpose>(node.op); });
}

TEST(Layouts, AChannelsFirstNetworkTransposesOnlyAtItsEdges) {
  for (int64_t kind = 0; kind < ChannelsFirst::kKinds; ++kind) {
    ChannelsFirst net({2, 6, 5, 7}, kHalves);
    net.builder.output(net.pool(net.step(kind, net.pool(net.x))), "y");
    EXPECT_EQ(transposes_left(net.builder.finish()), 2) << kind;
  }
}

TEST(Layouts, AnArgMaxOverChannelsNeedsNoTransposeBack) {
  ChannelsFirst net({1, 6, 5, 7}, kBytes);
  net.builder.output(net.builder.apply(ArgMax{1}, {net.pool(net.x)}, {DataType::kI32}), "y");
  EXPECT_EQ(transposes_left(net.builder.finish()), 1);
}

TEST(Layouts, ReorderedNodesMatchTheReference) {
  check_random_graphs(60, [](Random& random) {
    ChannelsFirst net(
        {random.between(1, 2), random.between(1, 9), random.between(1, 6), random.between(1, 6)},
        random.between(0, 1) == 0 ? kBytes : kHalves);
    TensorId x = net.pool(net.x);
    for (int left = 4; left > 0; --left) {
      x = net.step(random.between(0, ChannelsFirst::kKinds - 1), x);
      if (random.between(0, 2) == 0) x = net.builder.transpose(x, {0, 3, 1, 2});
    }
    net.builder.output(x, "y");
    net.builder.output(net.builder.apply(ArgMax{random.between(0, 3)}, {x}, {DataType::kI64}), "best");
    return net.builder.finish();
  });
}

TEST(Layouts, AViewOfMoreFactorsThanAxesIsCopiedInSteps) {
  const auto make = [](Random&) {
    GraphBuilder builder;
    const TensorId x = builder.input("x", {4, 4, 4, 4, 4, 4}, kBytes);
    const TensorId once = builder.at("first").transpose(x, {5, 4, 3, 2, 1, 0});
    const TensorId split = builder.reshape(once, {2, 4, 4, 4, 4, 4, 2});
    builder.output(builder.at("second").transpose(split, {6, 5, 4, 3, 2, 1, 0}), "y");
    return builder.finish();
  };
  Random unused(0);
  EXPECT_EQ(transposes_left(make(unused)), 2);
  check_random_graphs(1, make);
}

TEST(Layouts, OutputsMayBeInputsConstantsOrEachOther) {
  check_random_graphs(1, [](Random&) {
    ChannelsFirst net({1, 3, 4, 5}, kBytes);
    const TensorId pooled = net.pool(net.x);
    const TensorId relabelled = net.builder.relabel(pooled, {DataType::kI8, Encoding{0.1, -3}});
    int number = 0;
    for (const TensorId id : {pooled, pooled, relabelled, net.step(0, relabelled), net.ramp({2, 3}, kHalves)})
      net.builder.output(id, fmt::format("y{}", number++));
    net.builder.output(net.x, "x");
    return net.builder.finish();
  });
}

}  // namespace
}  // namespace hexlane::test

#include <set>

#include "compiler_bridge/compose/graph_builder.h"
#include "sim/run/run.h"
#include "tests/support/random_runs.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;

constexpr Format kNoisyBytes{DataType::kU8, Encoding{0.05, 120}};

// Images [N, H, W, C] that are joined, cut and padded, between layers of every kind that takes a pitch.
class RandomJoins {
 public:
  explicit RandomJoins(Random& random)
      : random_(random),
        format_(one_of<Format>({kNoisyBytes,
                                kNoisyBytes,
                                {DataType::kU16, Encoding{0.001, 30000}},
                                {DataType::kF16},
                                {DataType::kF32}})) {}

  Graph make() {
    const auto side = one_of<int64_t>({3, 8, 20});
    TensorId x =
        input({one_of<int64_t>({1, 1, 2}), random_.between(1, side), random_.between(1, side), width()});
    for (int64_t left = random_.between(3, 9); left > 0; --left) {
      made_.push_back(x);
      x = builder_.tensor(x).elements() > kMostElements ? cut(x) : step(x);
      if (random_.between(0, 9) == 0) builder_.output(x, fmt::format("y{}", left));
    }
    builder_.output(random_.between(0, 1) == 0 ? x : compute(x), "y");
    return builder_.finish();
  }

 private:
  static constexpr int64_t kMostElements = 20000;

  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_.between(0, std::ssize(values) - 1)];
  }

  int64_t width() { return one_of<int64_t>({1, 3, 8, 24, 32, 64, 128}); }
  int64_t axis() { return one_of<int64_t>({0, 1, 2, 3, 3, 3}); }
  GraphBuilder& next() { return builder_.at(fmt::format("n{}", names_++)); }
  TensorId input(const Shape& shape) { return builder_.input(fmt::format("x{}", names_++), shape, format_); }

  TensorId constant(const Shape& shape, const Format& format) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = static_cast<double>(random_.between(-20, 20)) / 100;
    return builder_.constant(values, shape, format);
  }

  TensorId step(TensorId x) {
    switch (random_.between(0, 7)) {
      case 0: return cut(x);
      case 1: return pad(compute(x));
      case 2: return grow(compute(x));
      case 3: return split_and_join(compute(x));
      case 4: return against_own_part(compute(x));
      case 5: return compute(x);
      default: return join(x);
    }
  }

  TensorId convolve(TensorId x, int64_t outputs) {
    const int64_t depth = builder_.shape(x)[3];
    const int64_t reach = depth > 64 ? 0 : random_.between(0, 1);
    const Format weights = format_.is_float() ? format_ : Format{DataType::kI8, Encoding{0.01, 0}};
    return next().apply(Convolution{.pad_before = {reach, reach}, .pad_after = {reach, reach}},
                        {x, constant({2 * reach + 1, 2 * reach + 1, depth, outputs}, weights)});
  }

  // Keeps the shape.
  TensorId compute(TensorId x) {
    const Shape shape = builder_.shape(x);
    switch (random_.between(shape[3] > 128 ? 1 : 0, 5)) {
      case 0: return convolve(x, shape[3]);
      case 1:
        return next().apply(
            Pool{.kind = Pool::Kind::kMax, .window = {2, 2}, .pad_before = {1, 0}, .pad_after = {0, 1}}, {x});
      case 2: return next().apply(Softmax{axis()}, {x});
      case 3: return next().apply(Binary{Binary::Kind::kMaximum}, {x, like(shape, 3, shape[3])});
      case 4: {
        const TensorId flat = next().reshape(x, {element_count(shape) / shape[3], shape[3]});
        return next().reshape(next().apply(Unary{Unary::Kind::kNegate}, {flat}), shape);
      }
      default: return next().apply(Unary{Unary::Kind::kAbs}, {x});
    }
  }

  // An earlier tensor that differs only along this axis, or else a new one of this extent.
  TensorId like(Shape shape, int64_t along, int64_t extent) {
    shape[along] = extent;
    for (const TensorId earlier : made_) {
      if (builder_.shape(earlier) == shape && random_.between(0, 1) == 0) return earlier;
    }
    return random_.between(0, 4) == 0 ? constant(shape, format_) : input(shape);
  }

  TensorId cut(TensorId x) {
    for (int64_t times = random_.between(1, 2); times > 0; --times) {
      const int64_t along = axis();
      const int64_t extent = builder_.shape(x)[along];
      const int64_t size = random_.between(0, 1) == 0 ? ceil_div(extent, 2) : random_.between(1, extent);
      x = next().slice(x, along, one_of<int64_t>({0, extent - size, (extent - size) / 2}), size);
    }
    return x;
  }

  TensorId pad(TensorId x) {
    Pad op{Shape(4), Shape(4), static_cast<Pad::Mode>(random_.between(0, 3)), 7};
    for (int64_t times = random_.between(1, 2); times > 0; --times) {
      const int64_t along = random_.between(1, 3);
      const int64_t most = std::min<int64_t>(3, builder_.shape(x)[along] - 1);
      op.before[along] = random_.between(0, most);
      op.after[along] = random_.between(0, most);
    }
    return next().apply(op, {x});
  }

  TensorId join(TensorId x) {
    const int64_t along = axis();
    const Shape shape = builder_.shape(x);
    std::vector<TensorId> parts;
    for (int64_t left = random_.between(2, 4); left > 0; --left) {
      switch (random_.between(0, 5)) {
        case 0: parts.push_back(x); break;
        case 1: parts.push_back(like(shape, along, random_.between(1, shape[along]))); break;
        default: parts.push_back(along == 3 && shape[3] <= 256 ? convolve(x, width()) : compute(x));
      }
      made_.push_back(parts.back());
    }
    return next().apply(Concat{along}, parts);
  }

  TensorId grow(TensorId x) {
    std::vector<TensorId> features{x};
    for (int64_t left = random_.between(2, 3); left > 0; --left) {
      features.push_back(convolve(random_.between(0, 1) == 0 ? x : compute(x), one_of<int64_t>({8, 32})));
      x = next().apply(Concat{3}, features);
    }
    return x;
  }

  TensorId split_and_join(TensorId x) {
    const int64_t along = axis();
    const int64_t extent = builder_.shape(x)[along];
    if (extent == 1) return x;
    const TensorId first = next().slice(x, along, 0, extent / 2);
    const TensorId second = next().slice(x, along, extent / 2, extent - extent / 2);
    std::vector<TensorId> parts{first, second, compute(second)};
    std::swap(parts[random_.between(0, 2)], parts[2]);
    return next().apply(Concat{along}, parts);
  }

  // The result must not overwrite `x`.
  TensorId against_own_part(TensorId x) {
    const TensorId part = next().slice(x, axis(), 0, 1);
    return next().apply(Binary{Binary::Kind::kSubtract}, {x, part});
  }

  Random& random_;
  Format format_;
  GraphBuilder builder_;
  std::vector<TensorId> made_;
  int names_ = 0;
};

TEST(Addressing, MatchesTheReferenceOnRandomMachines) {
  check_random_graphs(200, [](Random& random) { return RandomJoins(random).make(); });
}

// Pools run on the vector contexts and have no constants, so DMA moves nothing but activations.
class PooledImages : public testing::Test {
 protected:
  static constexpr int64_t kImage = int64_t{32} * 32 * 128;

  TensorId image() { return builder_.input(name(), {1, 32, 32, 128}, kNoisyBytes); }
  GraphBuilder& next() { return builder_.at(name()); }
  TensorId join(const std::vector<TensorId>& parts) { return next().apply(Concat{3}, parts); }

  TensorId pool(TensorId x) {
    return next().apply(Pool{.kind = Pool::Kind::kMax, .window = {1, 2}, .pad_after = {0, 1}}, {x});
  }

  // The bytes that DMA copies within TCM, or from DRAM to it for a move's layer, go by those layers' results.
  void expect_copied(TensorId y, int64_t with, int64_t without, bool is_quicker = true) {
    builder_.output(y, "y");
    const Graph graph = builder_.finish();
    EXPECT_EQ(copied_bytes(graph, {}), with);
    EXPECT_EQ(copied_bytes(graph, Optimisations::without({"addressing"})), without);
    EXPECT_LT(cycles_[0], cycles_[1] + (is_quicker ? 0 : cycles_[1] / 100));
  }

 private:
  std::string name() { return fmt::format("n{}", names_++); }

  int64_t copied_bytes(const Graph& graph, Optimisations optimisations) {
    // At the usual bandwidth, a copy would hide behind the loads and stores.
    const Machine machine = load_machine("base", {"dram.gb_per_s=200"});
    const sim::Model model{"joins", graph, compile(graph, machine, {.optimisations = optimisations})};
    const sim::RunResult result =
        sim::run(model, machine, {.check = true, .simulation = {.garbage_seed = 1}});
    EXPECT_THAT(result.mismatches, testing::IsEmpty());
    cycles_.push_back(result.simulation.statistics.cycles);
    const Program& program = model.program();
    std::set<std::string> named;
    int64_t bytes = 0;
    for (size_t at = 0; at < program.layers.size(); ++at) {
      named.insert(program.layers[at].nodes.begin(), program.layers[at].nodes.end());
      if (program.layers[at].tiling.find("on DMA") != std::string::npos) bytes += program.tapped[at].bytes;
    }
    for (const Node& node : graph.nodes) EXPECT_TRUE(named.contains(node.name)) << node.name;
    return bytes;
  }

  std::vector<Cycle> cycles_;
  int names_ = 0;

 protected:
  GraphBuilder builder_;
};

TEST_F(PooledImages, AreWrittenIntoTheirConcat) {
  const TensorId x = image();
  const TensorId first = pool(x);
  expect_copied(pool(join({first, pool(first)})), 0, 2 * kImage);
}

TEST_F(PooledImages, AreJoinedToAnInputByCopyingOnlyThat) {
  const TensorId x = image();
  const TensorId first = pool(x);
  expect_copied(pool(join({first, x, pool(first)})), kImage, 3 * kImage);
}

TEST_F(PooledImages, GrowWithoutCopies) {
  std::vector<TensorId> features{pool(image())};
  TensorId all = features[0];
  for (int64_t layer = 0; layer < 3; ++layer) {
    features.push_back(pool(next().slice(all, 3, 128 * layer, 128)));
    all = join(features);
  }
  expect_copied(pool(all), 0, (2 + 3 + 4) * kImage + 2 * kImage);
}

TEST_F(PooledImages, AreSplitAndJoinedAgainInPlace) {
  const TensorId both = pool(builder_.input("x", {1, 32, 32, 256}, kNoisyBytes));
  const TensorId first = next().slice(both, 3, 0, 128);
  const TensorId second = next().slice(both, 3, 128, 128);
  expect_copied(pool(join({first, second, pool(second)})), 0, 2 * kImage + 3 * kImage);
}

TEST_F(PooledImages, AreReadFromWithinAnInput) {
  // The copy is also the load from DRAM, so no time is saved.
  expect_copied(pool(next().slice(image(), 2, 8, 16)), 0, kImage / 2, false);
}

TEST_F(PooledImages, GetOnlyTheirBorderWritten) {
  const TensorId x = pool(builder_.input("x", {1, 64, 64, 128}, kNoisyBytes));
  const TensorId padded = next().apply(Pad{{0, 1, 1, 0}, {0, 1, 1, 0}, Pad::Mode::kEdge}, {x});
  expect_copied(pool(padded), int64_t{66 * 66 - 64 * 64} * 128, int64_t{66} * 66 * 128);
}

TEST_F(PooledImages, LeaveAnOutputItsOwnRegion) {
  const TensorId first = pool(image());
  builder_.output(first, "first");
  const TensorId second = pool(first);
  expect_copied(pool(join({first, second, pool(second)})), kImage, 3 * kImage);
}

}  // namespace
}  // namespace hexlane::test

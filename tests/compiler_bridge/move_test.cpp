#include <numeric>

#include "compiler_bridge/compose/graph_builder.h"
#include "hw/simulator/simulate.h"
#include "sim/run/run.h"
#include "tests/support/random_runs.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

using namespace graph;

constexpr int64_t kMostMoved = 60000;

class RandomMoves {
 public:
  explicit RandomMoves(Random& random) : random_(random), format_(random_format()) {}

  Graph make(int64_t most_moves) {
    TensorId x = input(random_shape(random_.between(0, kMaxRank), kMostMoved / 8));
    for (int64_t left = random_.between(1, most_moves); left > 0; --left) {
      builder_.at(fmt::format("move{}", left));
      x = move(x);
      if (random_.between(0, 5) == 0) builder_.output(x, fmt::format("y{}", left));
    }
    builder_.output(x, "y");
    return builder_.finish();
  }

 private:
  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_.between(0, std::ssize(values) - 1)];
  }

  // Noise in a quantised type shows up a wrong element, where a plain one would be seeded with 0 and 1.
  Format random_format() {
    using enum DataType;
    const DataType type = one_of({kU8, kU8, kI8, kU16, kF16, kF32, kI32, kI64});
    return {type, info(type).is_float ? std::nullopt : std::optional(Encoding{0.5, 3})};
  }

  Shape random_shape(int64_t rank, int64_t most) {
    Shape shape(rank, 1);
    for (int64_t turn = 0; turn < 2 * rank; ++turn) {
      int64_t& extent = shape[random_.between(0, rank - 1)];
      const int64_t room = most / (element_count(shape) / extent);
      extent = std::min(room, random_.between(1, one_of<int64_t>({2, 4, 4, 9, 70, 300, 5000})));
    }
    return shape;
  }

  TensorId input(const Shape& shape) { return builder_.input(fmt::format("x{}", inputs_++), shape, format_); }
  int64_t room_in(const Shape& shape) const {
    return std::max<int64_t>(1, kMostMoved / element_count(shape));
  }

  TensorId move(TensorId x) {
    const Shape shape = builder_.shape(x);
    if (shape.empty()) return builder_.reshape(x, {1, 1});
    const int64_t axis =
        random_.between(0, 1) == 0 ? std::ssize(shape) - 1 : random_.between(0, std::ssize(shape) - 1);
    switch (random_.between(0, 8)) {
      case 0: return reshape(x, shape);
      case 1: return pad(x, shape);
      case 2: return slice(x, shape);
      case 3: return concat(x, shape, axis);
      case 4: return broadcast(x, shape);
      case 5:
      case 6: return gather(x, shape, axis);
      default: return builder_.transpose(x, shuffled(std::ssize(shape)));
    }
  }

  Shape shuffled(int64_t count) {
    Shape order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t at = 1; at < count; ++at) std::swap(order[at], order[random_.between(0, at)]);
    return order;
  }

  TensorId reshape(TensorId x, const Shape& shape) {
    Shape other(random_.between(1, kMaxRank), 1);
    for (int64_t left = element_count(shape), prime = 2; left > 1;) {
      for (; left % prime == 0; left /= prime) other[random_.between(0, std::ssize(other) - 1)] *= prime;
      ++prime;
    }
    if (format_.encoding) format_.encoding->zero_point = random_.between(0, 9);
    return builder_.relabel(builder_.reshape(x, other), format_);
  }

  TensorId pad(TensorId x, Shape shape) {
    Pad op{Shape(shape.size()), Shape(shape.size()), static_cast<Pad::Mode>(random_.between(0, 3)),
           one_of({0.0, 0.0, 77.0})};
    for (const int64_t axis : shuffled(std::ssize(shape))) {
      if (room_in(shape) < 3 || random_.between(0, 2) == 0) continue;
      const int64_t most =
          std::min(one_of<int64_t>({1, 3, 200}), shape[axis] - (op.mode == Pad::Mode::kReflect ? 1 : 0));
      op.before[axis] = random_.between(0, most);
      op.after[axis] = random_.between(0, most);
      shape[axis] += op.before[axis] + op.after[axis];
    }
    return builder_.apply(op, {x});
  }

  TensorId slice(TensorId x, const Shape& shape) {
    Slice op;
    for (const int64_t extent : shape) {
      const auto step = one_of<int64_t>({1, 1, 1, 1, 2, 3, 40, -1, -1, -2});
      const int64_t skipped = random_.between(0, 1) * random_.between(0, extent / 2);
      const int64_t most = ceil_div(extent - skipped, std::abs(step));
      op.start.push_back(step > 0 ? skipped : extent - 1 - skipped);
      op.step.push_back(step);
      op.size.push_back(random_.between(0, 3) == 0 ? random_.between(1, most) : most);
    }
    return builder_.apply(op, {x});
  }

  TensorId concat(TensorId x, Shape shape, int64_t axis) {
    std::vector<TensorId> parts{x};
    const int64_t extent = shape[axis];
    for (int64_t left = std::min(room_in(shape) - 1, one_of<int64_t>({1, 1, 3, 40})); left > 0; --left) {
      shape[axis] = random_.between(1, std::min<int64_t>(extent + 2, 9));
      parts.insert(parts.begin() + random_.between(0, std::ssize(parts)),
                   random_.between(0, 4) == 0 ? x : input(shape));
    }
    return builder_.apply(Concat{axis}, parts);
  }

  TensorId broadcast(TensorId x, Shape shape) {
    if (std::ssize(shape) < kMaxRank) shape.insert(shape.begin() + random_.between(0, std::ssize(shape)), 1);
    x = builder_.reshape(x, shape);
    for (int64_t& extent : shape) {
      if (extent == 1) extent = random_.between(1, std::min(room_in(shape), one_of<int64_t>({2, 3, 500})));
    }
    return builder_.apply(Broadcast{shape}, {x});
  }

  TensorId gather(TensorId x, const Shape& shape, int64_t axis) {
    const Format format{one_of({DataType::kI32, DataType::kI64, DataType::kU32})};
    const int64_t extent = shape[axis];
    const Shape picks =
        random_shape(random_.between(0, std::min<int64_t>(2, kMaxRank + 1 - std::ssize(shape))),
                     std::min<int64_t>(2000, room_in(shape) * extent));
    if (random_.between(0, 1) == 0)
      return builder_.apply(Gather{axis}, {x, builder_.input(fmt::format("i{}", inputs_++), picks, format)});
    std::vector<double> values(element_count(picks));
    const bool is_even = random_.between(0, 2) == 0;
    for (int64_t at = 0; at < std::ssize(values); ++at)
      values[at] = static_cast<double>(is_even ? at * 2 / 3 : random_.between(-extent - 1, extent));
    return builder_.apply(Gather{axis}, {x, builder_.constant(values, picks, format)});
  }

  Random& random_;
  Format format_;
  GraphBuilder builder_;
  int inputs_ = 0;
};

TEST(Moves, OneAtATimeMatchTheReference) {
  check_random_graphs(300, [](Random& random) { return RandomMoves(random).make(1); });
}

TEST(Moves, InChainsMatchTheReference) {
  check_random_graphs(200, [](Random& random) { return RandomMoves(random).make(7); });
}

using Recipe = std::function<TensorId(GraphBuilder&, TensorId)>;

struct ShortRuns {
  const char* name;
  DataType type;
  Shape shape;
  Recipe recipe;
  double least_bytes_per_cycle;  // Of the input and the result together.
};

Recipe applying(const Operator& op) {
  return [op](GraphBuilder& builder, TensorId x) { return builder.apply(op, {x}); };
}

Recipe picking(int64_t axis, int64_t count) {
  return [=](GraphBuilder& builder, TensorId x) {
    return builder.apply(Gather{axis}, {x, builder.input("indices", {count}, {DataType::kI32})});
  };
}

Graph graph_of(DataType type, const Shape& shape, const Recipe& recipe) {
  GraphBuilder builder;
  builder.output(recipe(builder.at("move"), builder.input("x", shape, {type})), "y");
  return builder.finish();
}

// DRAM allows `base` 33 bytes a cycle. Moving a run a cycle, DMA would stay below a third of each floor.
TEST(Moves, InShortRunsKeepUpWithDram) {
  using enum DataType;
  const Recipe twice = [](GraphBuilder& builder, TensorId x) { return builder.apply(Concat{1}, {x, x}); };
  const Recipe swap = [](GraphBuilder& builder, TensorId x) {
    return builder.apply(Gather{1}, {x, builder.constant({2, 0, 1}, {3}, {kI32})});
  };
  const ShortRuns cases[] = {
      {"every other", kU8, {1 << 19}, applying(Slice{{1}, {2}, {1 << 18}}), 25},
      {"reversed", kU8, {300001}, applying(Slice{{300000}, {-1}, {300001}}), 15},
      {"flipped image", kU8, {300, 300, 3}, applying(Slice{{299, 299, 2}, {-1, -1, -1}, {300, 300, 3}}), 15},
      {"padded channel",
       kU8,
       {300, 300, 3},
       applying(Pad{{1, 1, 0}, {1, 1, 1}, Pad::Mode::kConstant, 9}),
       20},
      {"wide mirror", kU8, {500, 300}, applying(Pad{{0, 200}, {0, 200}, Pad::Mode::kReflect}), 25},
      {"long mirror", kU8, {200000}, applying(Pad{{100000}, {100001}, Pad::Mode::kSymmetric}), 15},
      {"long edge", kF16, {2, 50000}, applying(Pad{{0, 70000}, {0, 0}, Pad::Mode::kEdge}), 15},
      {"interleaved", kF16, {100000, 1}, twice, 18},
      {"upsampled", kU8, {200, 1, 200, 1, 3}, applying(Broadcast{{200, 2, 200, 2, 3}}), 25},
      {"channel shuffle", kU8, {3136, 2, 58}, applying(Transpose{{0, 2, 1}}), 25},
      {"two by two", kU8, {100000, 2, 2}, applying(Transpose{{0, 2, 1}}), 25},
      {"depth to space", kU8, {200, 200, 2, 2, 1}, applying(Transpose{{0, 2, 1, 3, 4}}), 20},
      {"channels first", kU8, {100000, 3}, applying(Transpose{{1, 0}}), 25},
      {"channels last", kF16, {3, 100000}, applying(Transpose{{1, 0}}), 25},
      {"halves", kF16, {500, 500}, applying(Transpose{{1, 0}}), 18},
      {"words", kF32, {400, 400}, applying(Transpose{{1, 0}}), 25},
      {"swapped channels", kU8, {100000, 3}, swap, 25},
      {"picked columns", kU8, {1000, 300}, picking(1, 200), 15},
      {"table of bytes", kU8, {5000}, picking(0, 100000), 15}};
  const Machine machine = load_machine("base");
  for (const auto& [name, type, shape, recipe, least] : cases) {
    const Graph graph = graph_of(type, shape, recipe);
    const sim::RunResult result = sim::run({name, graph, compile(graph, machine)}, machine, {.check = true});
    EXPECT_THAT(result.mismatches, testing::IsEmpty()) << name;
    int64_t bytes = graph.tensors[graph.outputs[0]].bytes();
    for (const TensorId input : graph.inputs) bytes += graph.tensors[input].bytes();
    EXPECT_GE(static_cast<double>(bytes) / static_cast<double>(result.simulation.statistics.cycles), least)
        << name;
  }
}

// A quantised input read as plain gives indices with no limit, which are then brought near the table's range.
TEST(Gather, TakesIndicesThatAreNegativeOrOutOfRange) {
  check_random_graphs(40, [](Random& random) {
    GraphBuilder builder;
    const Format index{random.between(0, 3) == 0 ? DataType::kU32 : DataType::kI32};
    const int64_t rows = random.between(1, 1 << random.between(1, 8));
    const TensorId table = builder.input(
        "table", {random.between(1, 2), rows, random.between(1, 1 << random.between(0, 5))}, {});
    const TensorId noise = builder.input("noise", {random.between(1, 3000)}, {DataType::kI32, Encoding{}});
    const TensorId near = builder.at("near").apply(
        Binary{Binary::Kind::kRemainder}, {builder.relabel(noise, {DataType::kI32}),
                                           builder.scalar(static_cast<double>(rows + 3), {DataType::kI32})});
    builder.output(builder.at("pick").apply(Gather{1}, {table, builder.relabel(near, index)}), "y");
    return builder.finish();
  });
}

// The host could not make the bytes of this table.
TEST(Gather, MovesOnlyThePickedRowsOfATable) {
  GraphBuilder builder;
  Tensor table = Tensor::of("table", {DataType::kU8}, {1 << 26, 1024});
  table.data = Blob(Seeded{}, table.bytes());
  builder.output(picking(0, 64)(builder.at("embed"), builder.constant(table)), "y");
  const Machine machine = load_machine("tiny");
  const Program program = compile(builder.finish(), machine).program;
  const int64_t read =
      simulate(program, machine, {}, {.values = false}).statistics.totals.of(Counter::kDramReadBytes);
  EXPECT_GE(read, 64 * 1024);
  EXPECT_LT(read, 66 * 1024);
}

}  // namespace
}  // namespace hexlane::test

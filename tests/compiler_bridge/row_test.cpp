// Softmax and norms along the last axis, on the rows that are hardest for narrow lanes, and their speed.

#include <gtest/gtest.h>

#include <cmath>

#include "compiler_bridge/compose/graph_builder.h"
#include "hw/simulator/simulate.h"
#include "sim/run/run.h"
#include "tests/support/random_runs.h"

namespace hexlane::test {
namespace {

using namespace graph;

class RowMaker {
 public:
  explicit RowMaker(Random& random) : random_(random) {}

  Graph softmax(std::initializer_list<DataType> types) {
    const DataType type = pick(types);
    // From a range of a fraction of a nat to many nats a step.
    const Format from = format(type, std::exp2(random_.unit() * (chance(4) ? 18 : 6) + 1 - info(type).bits));
    Format to = format(pick(types), 1 / (std::exp2(info(type).bits) - pick({0.0, 1.0})));
    if (to.encoding && !chance(5)) to.encoding->zero_point = info(to.type).min;
    const TensorId x = rows(from);
    return finish(builder_.apply(Softmax{1, pick({1.0, 1.0, 0.125, 3.0})}, {x}, to));
  }

  Graph norm() {
    using enum DataType;
    std::vector<TensorId> inputs{rows(format(pick({kU16, kI16, kF16}), std::exp2(random_.unit() * 12 - 16)))};
    const int64_t length = builder_.shape(inputs[0])[1];
    for (int64_t left = random_.between(0, 2); left > 0; --left) {
      std::vector<double> learned(length);
      for (double& value : learned) value = random_.bell();
      inputs.push_back(builder_.constant(learned, {length}, {kF32}));
    }
    return finish(builder_.apply(Norm{1, 2, pick({0.0, 1e-12, 1e-5}), !chance(3)}, inputs,
                                 format(pick({kU16, kI16, kF16}), std::exp2(random_.unit() * 4 - 15))));
  }

 private:
  bool chance(int64_t one_in) { return random_.between(1, one_in) == 1; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.word() % choices.size()];
  }

  Format format(DataType type, double scale) {
    if (type == DataType::kF16) return {type};
    return {type, Encoding{static_cast<float>(scale), random_.between(info(type).min, info(type).max)}};
  }

  // A few peaks above a crowd, which is often level, so that its rounding errors add up.
  void append_row(std::vector<double>& stored, int64_t length, const Format& format) {
    const DataTypeInfo& type = info(format.type);
    const auto least = static_cast<double>(type.is_float ? -65504 : type.min);
    const auto most = static_cast<double>(type.is_float ? 65504 : type.max);
    const double anywhere = (least + (most - least) * random_.unit()) * (type.is_float ? 1e-4 : 1);
    const double peak = chance(4) ? pick({least, most}) : anywhere;
    const double nat = 1 / format.scale();
    const double depth = pick({0.0, 2.0, 14.0, 30.0, 1e6}) * random_.unit() * nat;
    const double spread = pick({0.0, 0.0, 0.1, 3.0}) * nat;
    const auto held = [&](double value) {
      return type.is_float ? format.nearest(value) : std::round(std::clamp(value, least, most));
    };
    const size_t first = stored.size();
    for (int64_t at = 0; at < length; ++at) stored.push_back(held(peak - depth + spread * random_.bell()));
    const auto any = [&]() -> double& { return stored[first + random_.word() % length]; };
    any() = held(peak);
    for (int64_t left = random_.between(0, 2); left > 0; --left)
      any() = held(peak - 3 * nat * random_.unit());
    if (type.is_float && chance(8)) any() = pick({kInfinity, -kInfinity, double{NAN}});
  }

  // Seeded inputs are tame, so the values come from a constant, by way of a node that cannot be folded.
  TensorId rows(const Format& format) {
    const int64_t length = chance(3) ? random_.between(1, chance(3) ? 4096 : 300)
                                     : pick<int64_t>({32, 49, 63, 64, 65, 127, 128, 197, 384, 1000});
    const int64_t count = random_.between(1, std::clamp<int64_t>(20000 / length, 1, 150));
    std::vector<double> stored;
    for (int64_t row = 0; row < count; ++row) append_row(stored, length, format);
    const TensorId values = builder_.constant(Tensor::holding("rows", format, {count, length}, stored));
    return builder_.apply(Select{}, {builder_.input("either", {1}, {DataType::kBool}), values, values});
  }

  Graph finish(TensorId result) {
    builder_.output(result, "y");
    return builder_.finish();
  }

  Random& random_;
  GraphBuilder builder_;
};

void check_softmaxes(std::initializer_list<DataType> types) {
  check_random_graphs(60, [&](Random& random) { return RowMaker(random).softmax(types); });
}

TEST(Rows, SoftmaxOfBytes) { check_softmaxes({DataType::kU8, DataType::kI8}); }
TEST(Rows, SoftmaxOfHalfwords) { check_softmaxes({DataType::kU16, DataType::kI16}); }
TEST(Rows, SoftmaxOfFp16) { check_softmaxes({DataType::kF16}); }
TEST(Rows, NormsOfHalfwords) {
  check_random_graphs(100, [](Random& random) { return RowMaker(random).norm(); });
}

// On one context of `base`, with DRAM out of the way; a packet issues every other cycle.
double packets_a_vector(const Operator& op, const Shape& shape, const Format& from, const Format& to) {
  const Machine machine = load_machine("base", {"vector.contexts=1", "dram.gb_per_s=400"});
  GraphBuilder builder;
  builder.output(builder.apply(op, {builder.input("x", shape, from)}, to), "y");
  const Cycle cycles =
      simulate(compile(builder.finish(), machine).program, machine, {}, {.values = false}).statistics.cycles;
  const double packets = static_cast<double>(cycles) / 2;
  return packets * 128 / static_cast<double>(byte_size(from.type, element_count(shape)));
}

// A packet has four units, of which a wide instruction takes two. The counts are those of the passes'
// sources.
TEST(Rows, KeepHalfOfTheUnitsBusy) {
  const auto expect_units = [](double units, const Operator& op, const Format& from, const Format& to) {
    const double packets = packets_a_vector(op, {2048, 384}, from, to);
    EXPECT_GE(packets, units / 4) << name_of(op) << " of " << info(from.type).name;
    EXPECT_LE(packets, units / 2) << name_of(op) << " of " << info(from.type).name;
  };
  const Format half{DataType::kF16};
  const Format halfwords{DataType::kU16, Encoding{0x1p-11, 0}};
  expect_units(2 + 14 + 18, Softmax{1}, {DataType::kU8, Encoding{0x1p-4, 0}},
               {DataType::kU8, Encoding{0x1p-8, 0}});
  expect_units(2 + 28 + 8, Softmax{1}, halfwords, {DataType::kU16, Encoding{0x1p-16, 0}});
  expect_units(2 + 27 + 8, Softmax{1}, half, half);
  expect_units(3 + 9 + 21, Norm{1, 2, 1e-5}, halfwords, halfwords);
  expect_units(4 + 8 + 16, Norm{1, 2, 1e-5}, half, half);
}

}  // namespace
}  // namespace hexlane::test

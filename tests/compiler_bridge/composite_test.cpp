// Composites on constants fold through the reference, and are held against their definitions.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compiler_bridge/compose/parts.h"
#include "isa/support/error.h"
#include "isa/support/random.h"

namespace hexlane::graph {
namespace {

constexpr Format kFloat{DataType::kF32};
constexpr Format kSigned{DataType::kI8, Encoding{0.5, 3}};
using Values = std::vector<double>;

int64_t offset_of(const Shape& index, const Shape& shape) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + index[axis];
  return offset;
}

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  for (int64_t at = 0; at < element_count(shape); ++at) visit(index_of(at, shape));
}

struct Array {
  Shape shape;
  Values values = Values(element_count(shape));

  double& operator[](const Shape& index) { return values.at(offset_of(index, shape)); }
};

class Composite : public testing::Test {
 protected:
  TensorId noise(const Shape& shape, const Format& format = kFloat, double step = 1) {
    Values values(element_count(shape));
    for (double& value : values) value = step * static_cast<double>(random_.between(-9, 9));
    return builder_.constant(values, shape, format);
  }

  // Bytes with a scale and a zero point for each index of an axis.
  TensorId per_channel(const Shape& shape, int64_t axis, DataType type = DataType::kI8) {
    Tensor tensor = builder_.tensor(noise(shape, {type}));
    tensor.encoded_axis = axis;
    for (int64_t at = 0; at < shape[axis]; ++at) tensor.encodings.push_back({0.25 * (1 + at % 3), at % 2});
    return builder_.constant(tensor);
  }

  TensorId numbered(const Shape& shape) {
    return index_constant(builder_, counting(element_count(shape)), shape);
  }
  Array array(TensorId id) const { return {builder_.shape(id), builder_.tensor(id).real_values()}; }

  void expect(TensorId id, const Array& wanted, double tolerance = 0) const {
    ASSERT_EQ(builder_.shape(id), wanted.shape);
    const Values values = array(id).values;
    for (size_t at = 0; at < values.size(); ++at) ASSERT_NEAR(values[at], wanted.values[at], tolerance) << at;
  }

  void expect(TensorId id, const Shape& shape, const std::function<double(const Shape&)>& value_at,
              double tolerance = 0) const {
    Array wanted{shape};
    for_each_index(shape, [&](const Shape& index) { wanted[index] = value_at(index); });
    expect(id, wanted, tolerance);
  }

  Shape random_shape(int64_t axes, int64_t least, int64_t most) {
    Shape shape(axes);
    for (int64_t& extent : shape) extent = random_.between(least, most);
    return shape;
  }

  // Position p of the smaller side meets position p * stride + tap * dilation - pad_before of the larger.
  Array slide(const Product& product, const Sliding& sliding, int64_t groups, const Shape& sizes,
              bool is_transposed) const {
    Array x = array(product.x);
    Array weights = array(product.weights);
    const int64_t axes = std::ssize(sizes);
    Array result{joined({{x.shape[0]}, sizes, {weights.shape.back()}})};
    const Values bias = product.bias ? array(*product.bias).values : Values{0};
    for (size_t at = 0; at < result.values.size(); ++at) result.values[at] = bias[at % bias.size()];
    const Shape& large = is_transposed ? result.shape : x.shape;
    for_each_index(axes_between(is_transposed ? x.shape : result.shape, 0, axes + 1), [&](const Shape& near) {
      for_each_index(weights.shape, [&](const Shape& tap) {
        Shape far = near;
        for (int64_t axis = 0; axis < axes; ++axis) {
          far[axis + 1] = near[axis + 1] * sliding.stride[axis] + tap[axis] * sliding.dilation[axis] -
                          sliding.pad_before[axis];
          if (far[axis + 1] < 0 || far[axis + 1] >= large[axis + 1]) return;
        }
        const int64_t channel =
            tap.back() / (weights.shape.back() / groups) * weights.shape[axes] + tap[axes];
        result[joined({is_transposed ? far : near, {tap.back()}})] +=
            weights[tap] * x[joined({is_transposed ? near : far, {channel}})];
      });
    });
    return result;
  }

  GraphBuilder builder_;
  Random random_{5};
};

TEST_F(Composite, ConvolutionsMatchTheirSums) {
  for (int64_t trial = 0; trial < 36; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t axes = 1 + trial % 3;
    const int64_t groups = random_.between(1, 3);
    const Shape extents = random_shape(axes, 5, 6);
    const Shape taps = random_shape(axes, 1, 3);
    Sliding sliding{random_shape(axes, 1, 3), random_shape(axes, 1, 2), random_shape(axes, 0, 2),
                    random_shape(axes, 0, 2)};
    const Shape filter = joined({taps, {2, 2 * groups}});
    const Product product{noise(joined({{2}, extents, {2 * groups}}), kSigned),
                          trial % 2 == 0 ? noise(filter, kSigned) : per_channel(filter, axes + 1),
                          per_channel({2 * groups}, 0, DataType::kI32), kFloat};
    Shape sizes(axes);
    for (int64_t axis = 0; axis < axes; ++axis) {
      const int64_t padded = extents[axis] + sliding.pad_before[axis] + sliding.pad_after[axis];
      sizes[axis] = (padded - (taps[axis] - 1) * sliding.dilation[axis] - 1) / sliding.stride[axis] + 1;
    }
    expect(convolution(builder_, product, sliding, groups), slide(product, sliding, groups, sizes, false));
    sliding.pad_before = random_shape(axes, -3, 6);
    sizes = random_shape(axes, 1, 18);
    expect(transposed_convolution(builder_, product, sliding, groups, sizes),
           slide(product, sliding, groups, sizes, true));
  }
}

TEST_F(Composite, ATransposedConvolutionRescalesEachChannelExactly) {
  const Format plain{DataType::kI8};
  const Sliding sliding{{2, 3}, {1, 1}, {1, 0}};
  const Product product{noise({1, 3, 4, 4}, plain),
                        noise({3, 4, 2, 4}, plain),
                        noise({4}, kIndexFormat),
                        plain,
                        {Rescale{{1, 3, 5, 7}, {2, 3, 4, 5}}, -20, 30}};
  Array sums = slide(product, sliding, 2, {6, 13}, true);
  expect(transposed_convolution(builder_, product, sliding, 2, {6, 13}), sums.shape, [&](const Shape& at) {
    return std::clamp(std::floor(sums[at] * (1 + 2 * at[3]) / (4 << at[3]) + 0.5), -20.0, 30.0);
  });
}

TEST_F(Composite, SamePaddingPutsTheOddOneWhereItIsAsked) {
  Sliding sliding{{2, 1}, {1, 3}};
  pad_to_same(sliding, {8, 5}, {3, 2});
  EXPECT_EQ(joined({sliding.pad_before, sliding.pad_after}), (Shape{0, 1, 1, 2}));
  pad_to_same(sliding, {8, 5}, {3, 2}, true);
  EXPECT_EQ(joined({sliding.pad_before, sliding.pad_after}), (Shape{1, 2, 0, 1}));
}

TEST_F(Composite, MatrixProductsFollowNumPy) {
  const TensorId x = noise({2, 1, 3, 4});
  Array a = array(x);
  const auto dot = [](const std::function<double(int64_t)>& term) {
    return term(0) + term(1) + term(2) + term(3);
  };
  for (const int64_t encoded_axis : {0, 1}) {
    const TensorId weights = per_channel({5, 4}, encoded_axis);
    const TensorId bias = encoded_axis == 0 ? noise({5}) : noise({3, 5});
    Array b = array(weights);
    Array c = array(broadcast_to(builder_, bias, {3, 5}));
    const Product product{x, weights, bias, kFloat, {.lowest = -15}};
    expect(matrix_product(builder_, product, false, true), {2, 1, 3, 5}, [&](const Shape& at) {
      return std::max(
          -15.0, c[{at[2], at[3]}] + dot([&](int64_t k) { return a[{at[0], 0, at[2], k}] * b[{at[3], k}]; }));
    });
  }
  const TensorId batched = noise({6, 4, 2});
  const TensorId vector = noise({4});
  Array b = array(batched);
  Array v = array(vector);
  expect(matrix_product(builder_, {builder_.transpose(x, {0, 1, 3, 2}), batched, {}, kFloat}, true),
         {2, 6, 3, 2}, [&](const Shape& at) {
           return dot([&](int64_t k) { return a[{at[0], 0, at[2], k}] * b[{at[1], k, at[3]}]; });
         });
  expect(matrix_product(builder_, {vector, batched, {}, kFloat}), {6, 2},
         [&](const Shape& at) { return dot([&](int64_t k) { return v[{k}] * b[{at[0], k, at[1]}]; }); });
  expect(matrix_product(builder_, {x, vector, {}, kFloat}), {2, 1, 3},
         [&](const Shape& at) { return dot([&](int64_t k) { return a[{at[0], 0, at[2], k}] * v[{k}]; }); });
}

TEST_F(Composite, WeightsKeepTheirBlocks) {
  Tensor weights =
      Tensor::holding("w", {DataType::kI4, Encoding{}}, {4, 2}, Values{1, -1, 2, -2, 3, -3, 4, -4});
  weights.blocks = Blocks{2, Blob(encode(DataType::kF32, Values{1, 10, 100, 1000}))};
  const TensorId ones = builder_.constant({1, 1, 1, 1}, {1, 4}, kFloat);
  expect(matrix_product(builder_, {ones, builder_.constant(weights), {}, kFloat}), {{1, 2}, {703, -7030}});
}

TEST_F(Composite, PoolingMatchesItsWindows) {
  for (int64_t trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t axes = 1 + trial % 3;
    const Pooling op{trial % 2 == 0 ? Pool::Kind::kMax : Pool::Kind::kAverage,
                     random_shape(axes, 2, 3),
                     {random_shape(axes, 1, 3), random_shape(axes, 1, 1 + trial / 60),
                      random_shape(axes, 0, 1), random_shape(axes, 0, 1)},
                     random_.between(0, 1) == 1,
                     random_.between(0, 1) == 1};
    const Sliding& sliding = op.sliding;
    const TensorId x = noise(joined({{2}, random_shape(axes, 5, 7), {2}}), kSigned);
    Array input = array(x);
    Shape shape = input.shape;
    for (int64_t axis = 0; axis < axes; ++axis) {
      const int64_t before_end = shape[axis + 1] + sliding.pad_before[axis];
      const int64_t travel =
          before_end + sliding.pad_after[axis] - (op.window[axis] - 1) * sliding.dilation[axis] - 1;
      const int64_t steps =
          op.rounds_up ? ceil_div(travel, sliding.stride[axis]) : travel / sliding.stride[axis];
      shape[axis + 1] = steps + (op.rounds_up && steps * sliding.stride[axis] >= before_end ? 0 : 1);
    }
    const auto window = [&](const Shape& at) {
      double most = -kInfinity;
      double sum = 0;
      double count = 0;
      for_each_index(op.window, [&](const Shape& tap) {
        Shape source = at;
        bool is_inside = true;
        for (int64_t axis = 0; axis < axes; ++axis) {
          const int64_t position = at[axis + 1] * sliding.stride[axis] + tap[axis] * sliding.dilation[axis] -
                                   sliding.pad_before[axis];
          if (position >= input.shape[axis + 1] + sliding.pad_after[axis]) return;
          is_inside &= position >= 0 && position < input.shape[axis + 1];
          source[axis + 1] = position;
        }
        count += is_inside || op.counts_padding ? 1 : 0;
        sum += is_inside ? input[source] : 0;
        most = is_inside ? std::max(most, input[source]) : most;
      });
      return op.kind == Pool::Kind::kMax ? most : sum / count;
    };
    expect(pool(builder_, x, op, kFloat), shape, window, 1e-5);
  }
}

TEST_F(Composite, ReductionsAndNorms) {
  expect(reduce(builder_, numbered({2, 3, 2}), Reduce::Kind::kSum, {-1, 0}, false, kIndexFormat),
         {{3}, {14, 22, 30}});
  expect(l2_normalise(builder_, builder_.constant({3, 4, 0, 0}, {2, 2}, kFloat), {1}, 1e-6, kFloat),
         {{2, 2}, {0.6, 0.8, 0, 0}}, 1e-6);
  const TensorId x = noise({2, 3, 2, 6});
  const std::vector parameters{noise({6}), noise({6})};
  Array input = array(x);
  for (const int64_t groups : {1, 2, 6}) {
    const auto normalised = [&](const Shape& at) {
      const int64_t width = 6 / groups;
      double mean = 0;
      double square = 0;
      for_each_index({3, 2, width}, [&](const Shape& other) {
        const double value = input[{at[0], other[0], other[1], at[3] / width * width + other[2]}];
        mean += value / (6.0 * width);
        square += value * value / (6.0 * width);
      });
      return (input[at] - mean) / std::sqrt(square - mean * mean + 0.5) * array(parameters[0])[{at[3]}] +
             array(parameters[1])[{at[3]}];
    };
    expect(group_norm(builder_, x, parameters, groups, 0.5, kFloat), input.shape, normalised, 1e-5);
  }
}

TEST_F(Composite, PiecesComeApartAndGoTogether) {
  const TensorId x = numbered({2, 3});
  expect(split(builder_, x, -1, {1, 2})[1], {{2, 2}, {1, 2, 4, 5}});
  expect(pack(builder_, unpack(builder_, x, 0), -1, kSigned), {{3, 2}, {0, 3, 1, 4, 2, 5}});
  expect(to_channels_last(builder_, numbered({1, 2, 3})), {{1, 3, 2}, {0, 3, 1, 4, 2, 5}});
  const TensorId image = numbered({2, 3, 4, 5});
  expect(to_channels_first(builder_, to_channels_last(builder_, image)), array(image));
}

TEST_F(Composite, RepeatsStayWithinTheGreatestRank) {
  const Shape shape{2, 1, 2, 3, 1, 2, 2, 2};
  const Shape repeats{2, 3, 1, 2, 2, 2, 1, 2};
  for (const bool in_place : {false, true}) {
    const TensorId result = (in_place ? stretch : tile)(builder_, numbered(shape), repeats);
    expect(result, {4, 3, 2, 6, 2, 4, 2, 4}, [&](Shape at) {
      for (size_t axis = 0; axis < at.size(); ++axis)
        at[axis] = in_place ? at[axis] / repeats[axis] : at[axis] % shape[axis];
      return offset_of(at, shape);
    });
  }
}

TEST_F(Composite, SlicesFollowPython) {
  const auto range = [](std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step) {
    const Range found = python_range(10, begin, end, step);
    return Shape{found.start, found.size};
  };
  EXPECT_EQ(range(-3, INT64_MAX, 2), (Shape{7, 2}));
  EXPECT_EQ(range({}, {}, -3), (Shape{9, 4}));
  EXPECT_EQ(range(20, INT64_MIN, INT64_MIN), (Shape{9, 1}));
  EXPECT_EQ(range(5, 2, 1)[1], 0);
  // x[-1, None, ..., ::-2]
  const StridedSlice slice{{-1, 0, 0, 0}, {0, 0, 0, 0}, {1, 1, 1, -2}, 8, 8, 4, 2, 1};
  expect(strided_slice(builder_, numbered({2, 2, 3}), slice), {{1, 2, 2}, {8, 6, 11, 9}});
}

TEST_F(Composite, BlocksMoveBetweenDepthAndSpace) {
  const TensorId x = numbered({1, 1, 1, 8});
  expect(depth_to_space(builder_, x, 2, true), {{1, 2, 2, 2}, {0, 4, 1, 5, 2, 6, 3, 7}});
  expect(depth_to_space(builder_, numbered({1, 1, 2, 4}), 2), {{1, 2, 4, 1}, {0, 1, 4, 5, 2, 3, 6, 7}});
  const TensorId image = numbered({2, 2, 3, 18});
  for (const bool outermost : {false, true})
    expect(space_to_depth(builder_, depth_to_space(builder_, image, 3, outermost), 3, outermost),
           array(image));
}

TEST_F(Composite, GathersPickWhatTheyName) {
  const TensorId x = numbered({2, 2, 3});
  const TensorId picks = index_constant(builder_, {2, -3, -1, 1}, {2, 2});
  expect(gather(builder_, numbered({3}), picks, 0), {{2, 2}, {2, 0, 2, 1}});
  expect(gather(builder_, x, picks, -1, 1), {{2, 2, 2}, {2, 0, 5, 3, 8, 7, 11, 10}});
  const TensorId pairs = index_constant(builder_, {1, -2, 0, 1}, {2, 2});
  expect(gather_nd(builder_, x, pairs), {{2, 3}, {6, 7, 8, 3, 4, 5}});
  expect(gather_nd(builder_, x, pairs, 1), {{2}, {4, 7}});
  expect(gather_elements(builder_, x, builder_.reshape(pairs, {2, 1, 2}), 1), {{2, 1, 2}, {3, 1, 6, 10}});
}

// The cubic figures are worked from Keys's kernel with a = -0.75: -3/32, 19/32, 19/32, -3/32 halfway.
TEST_F(Composite, ResizingFindsItsSources) {
  using enum Resize::Mode;
  using enum Resize::Coordinates;
  const TensorId x = builder_.constant({0, 32, 64, 160}, {4}, kFloat);
  const auto resized = [&](const Resize& op) { return resize(builder_, x, op, kFloat); };
  expect(resized({{8}}), {{8}, {0, 0, 32, 32, 64, 64, 160, 160}});
  expect(resized({{2}}), {{2}, {0, 64}});
  expect(resized({{6}, {}, kNearest, kAsymmetric, Resize::Nearest::kCeil}), {{6}, {0, 32, 64, 64, 160, 160}});
  expect(resized({{8}, {}, kLinear}), {{8}, {0, 8, 24, 40, 56, 88, 136, 160}});
  expect(resized({{3}, {}, kLinear, kAlignCorners}), {{3}, {0, 48, 160}});
  expect(resized({{1}, {}, kLinear, kPytorchHalfPixel}), {{1}, {0}});
  expect(resized({{2}, {0.625}, kLinear, kHalfPixelSymmetric}), {{2}, {22.4, 92.8}}, 1e-5);
  expect(resized({{2}, {}, kCubic}), {{2}, {13, 115}});
  expect(resized({.shape = {2}, .mode = kCubic, .excludes_outside = true}),
         {{2}, {13 * 32 / 35.0, 130 * 32 / 35.0}}, 1e-5);
  expect(resize(builder_, numbered({2, 2}), {{3, 3}, {}, kLinear, kAlignCorners}, kFloat), {3, 3},
         [](const Shape& at) { return at[0] + at[1] / 2.0; });
}

TEST_F(Composite, AnLstmFollowsItsEquations) {
  for (const bool is_plain : {true, false}) {
    const auto small = [&](const Shape& shape) { return noise(shape, kFloat, 0.125); };
    Lstm op{small({4, 2, 3}),
            small({3, 8}),
            small({2, 8}),
            small({8}),
            small({3, 2}),
            small({2, 2}),
            small({2, 2}),
            true,
            false,
            1.5,
            0.7};
    if (is_plain) op = {op.x, op.input_weights, op.recurrent_weights};
    const auto or_zeros = [&](std::optional<TensorId> id, const Shape& shape) {
      return id ? array(*id) : Array{shape};
    };
    Array state = or_zeros(op.first_state, {2, 2});
    Array cell = or_zeros(op.first_cell, {2, 2});
    Array states{{4, 2, 2}};
    for (int64_t count = 0; count < 4; ++count) {
      const int64_t step = op.runs_backwards ? 3 - count : count;
      Array last = state;
      for_each_index({2, 2}, [&](const Shape& at) {
        const auto sum = [&](int64_t gate, int64_t peephole) {
          const int64_t column = 2 * gate + at[1];
          double total = or_zeros(op.bias, {8})[{column}];
          for (int64_t k = 0; k < 3; ++k)
            total += array(op.x)[{step, at[0], k}] * array(op.input_weights)[{k, column}];
          for (int64_t k = 0; k < 2; ++k)
            total += last[{at[0], k}] * array(op.recurrent_weights)[{k, column}];
          if (peephole >= 0) total += cell[at] * or_zeros(op.peepholes, {3, 2})[{peephole, at[1]}];
          return std::clamp(total, -op.gate_limit, op.gate_limit);
        };
        const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
        cell[at] = std::clamp(sigmoid(sum(1, 1)) * cell[at] + sigmoid(sum(0, 0)) * std::tanh(sum(2, -1)),
                              -op.cell_limit, op.cell_limit);
        states[{step, at[0], at[1]}] = state[at] = sigmoid(sum(3, 2)) * std::tanh(cell[at]);
      });
    }
    const LstmResults results = lstm(builder_, op);
    expect(results.states, states, 1e-5);
    expect(results.last_state, state, 1e-5);
    expect(results.last_cell, cell, 1e-5);
  }
}

TEST_F(Composite, AbsurdSizesAreRefused) {
  constexpr int64_t kHuge = int64_t{1} << 35;
  const TensorId x = builder_.input("x", {1, 4, 4, 4}, kFloat);
  const TensorId long_row = builder_.input("row", {kHuge, 1, 1}, kFloat);
  const Product product{x, noise({1, 1, 4, 4}), {}, kFloat};
  const std::function<void()> attempts[] = {
      [&] { convolution(builder_, product, {{0, 1}}, 1); },
      [&] { convolution(builder_, product, {}, 0); },
      [&] { transposed_convolution(builder_, product, {{1 << 20, 1 << 20}}, 1, {4, 4}); },
      [&] { transposed_convolution(builder_, product, {}, 1, {4, INT64_MAX}); },
      [&] { pool(builder_, x, {.window = {INT64_MAX, 1}}, kFloat); },
      [&] { tile(builder_, x, {1, kHuge, 1, 1}); },
      [&] { tile(builder_, x, {1, -1, 1, 1}); },
      [&] { unpack(builder_, long_row, 0); },
      [&] { split(builder_, x, 1, {INT64_MAX, INT64_MAX, 6}); },
      [&] { strided_slice(builder_, x, {{0}, {1}, {0}}); },
      [&] { depth_to_space(builder_, x, kHuge); },
      [&] { space_to_depth(builder_, x, 0); },
      [&] { group_norm(builder_, x, {}, 0, 0, kFloat); },
      [&] { gather(builder_, x, index_constant(builder_, {4}, {1}), 1); },
      [&] { gather_nd(builder_, x, numbered({5})); },
      [&] { resize(builder_, x, {{1, 1, kHuge, 1}}, kFloat); },
      [&] { resize(builder_, x, {{1, 4, 4, 4}, {1, 0, 1, 1}}, kFloat); },
      [&] { lstm(builder_, {long_row, noise({1, 4}), noise({1, 4})}); }};
  for (const auto& attempt : attempts) EXPECT_THROW(attempt(), InputError) << &attempt - attempts;
}

}  // namespace
}  // namespace hexlane::graph

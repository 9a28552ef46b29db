// Convolutions, pools and resizing. NNAPI lists a width before its height.

#include <cmath>

#include "compiler_bridge/import/nnapi/call.h"

namespace hexlane::nnapi {
namespace {

enum PaddingScheme : uint8_t { kSame = 1, kValid };

Shape pair_at(const Call& call, size_t at) { return {call.integer_or(at + 1, 1), call.integer_or(at, 1)}; }

// Where an operation's operands are: four paddings or one scheme, two strides, `extras` more, the fused
// activation, the layout and two dilations.
struct Places {
  Places(const Call& call, size_t first, size_t extras) : padding(first) {
    const size_t layout_if_implicit = first + 4 + extras;
    is_explicit = layout_if_implicit < call.count() && call.operand(layout_if_implicit).code != kBool;
    stride = first + (is_explicit ? 4 : 1);
    extra = stride + 2;
    activation = extra + extras;
    layout = activation + 1;
  }

  bool is_explicit;
  size_t padding, stride, extra, activation, layout;
};

bool pads_to_same(const Call& call, size_t at) {
  const int64_t scheme = call.integer(at);
  if (scheme != kSame && scheme != kValid) refuse("padding scheme {} is unknown", scheme);
  return scheme == kSame;
}

graph::Sliding sliding_of(const Call& call, const Places& places, const Shape& sizes, const Shape& window) {
  graph::Sliding sliding{pair_at(call, places.stride), pair_at(call, places.layout + 1)};
  if (places.is_explicit) {
    sliding.pad_before = {call.integer(places.padding + 2), call.integer(places.padding)};
    sliding.pad_after = {call.integer(places.padding + 3), call.integer(places.padding + 1)};
  } else if (pads_to_same(call, places.padding)) {
    graph::pad_to_same(sliding, sizes, window);
  }
  return sliding;
}

// A quantised bias counts in steps of the input's scale times the weights'.
TensorId bias_of(const Call& call) {
  const TensorId bias = call.tensor_of_rank(2, 1);
  const Format x = call.operand(0).format();
  const bool is_integer = call.operand(2).code == kTensorInt32;
  if (x.is_float() != call.builder.format(call.tensor(1)).is_float() || x.is_float() == is_integer)
    refuse("its input, weights and bias must all be floats, or be quantised with an int32 bias");
  if (x.is_float()) return bias;
  graph::Tensor scaled = call.builder.tensor(bias);
  scaled.encodings = call.builder.tensor(call.tensor(1)).encodings;
  for (Encoding& encoding : scaled.encodings) encoding = {encoding.scale * x.scale(), 0};
  if (scaled.is_constant) return call.builder.constant(std::move(scaled));
  if (!scaled.has_one_format()) refuse("with a scale for each channel, its bias must be a constant");
  return call.builder.relabel(bias, scaled.format());
}

graph::Product product_of(const Call& call, TensorId x, TensorId weights, size_t activation) {
  const auto [low, high] = call.activation(activation);
  const Format result = call.result();
  const auto stored = [&](double bound) { return std::isinf(bound) ? bound : result.nearest(bound); };
  return {x, weights, bias_of(call), result, {std::nullopt, stored(low), stored(high)}};
}

// `order` takes the filter to [height, width, in, out].
TensorId convolve(const Call& call, size_t extras, const Shape& order,
                  const std::function<int64_t(const Places&, const Shape& image)>& groups) {
  const Places places(call, 3, extras);
  const TensorId x = call.image(places.layout);
  const Shape image = call.builder.shape(x);
  const TensorId weights = call.builder.transpose(call.tensor_of_rank(1, 4), order);
  const graph::Sliding sliding =
      sliding_of(call, places, common::spatial_sizes(image), common::spatial_sizes(call.shape(1)));
  const graph::Product product = product_of(call, x, weights, places.activation);
  return call.like_image(graph::convolution(call.builder, product, sliding, groups(places, image)),
                         places.layout);
}

TensorId conv_2d(const Call& call) {
  return convolve(call, 0, {1, 2, 3, 0}, [](const Places&, const Shape&) { return 1; });
}

TensorId grouped_conv_2d(const Call& call) {
  return convolve(call, 1, {1, 2, 3, 0},
                  [&](const Places& places, const Shape&) { return call.integer(places.extra); });
}

TensorId depthwise_conv_2d(const Call& call) {
  return convolve(call, 1, {1, 2, 0, 3}, [&](const Places& places, const Shape& image) {
    if (image[3] * call.integer(places.extra) != call.shape(1)[3])
      refuse("{} channels times {} are not its filter's {}", image[3], call.integer(places.extra),
             call.shape(1)[3]);
    return image[3];
  });
}

TensorId transpose_conv_2d(const Call& call) {
  const bool is_explicit = !call.operand(3).is_tensor;
  const size_t stride = is_explicit ? 7 : 5;
  const size_t layout = stride + 3;
  const TensorId x = call.image(layout);
  const TensorId weights = call.builder.transpose(call.tensor_of_rank(1, 4), {1, 2, 3, 0});
  graph::Sliding sliding{.stride = pair_at(call, stride), .pad_before = {0, 0}};
  Shape sizes(2);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t from = call.builder.shape(x)[1 + axis];
    if (sliding.stride[axis] < 1 || from > INT32_MAX)
      refuse("its stride {} does not fit its input", sliding.stride[axis]);
    const int64_t whole = (from - 1) * sliding.stride[axis] + call.shape(1)[1 + axis];
    if (is_explicit) {
      sliding.pad_before[axis] = call.integer(5 - 2 * axis);
      sizes[axis] = whole - sliding.pad_before[axis] - call.integer(6 - 2 * axis);
    } else {
      sizes[axis] = call.integers(3, 4)[axis + (call.flag(layout) ? 2 : 1)];
      if (pads_to_same(call, 4)) sliding.pad_before[axis] = std::max<int64_t>(0, whole - sizes[axis]) / 2;
    }
  }
  check_shape(sizes);
  const graph::Product product = product_of(call, x, weights, stride + 2);
  return call.like_image(graph::transposed_convolution(call.builder, product, sliding, 1, sizes), layout);
}

TensorId fully_connected(const Call& call) {
  const TensorId weights = call.tensor_of_rank(1, 2);
  const TensorId x = common::as_rows(call.builder, call.tensor(), call.shape(1)[1]);
  return graph::matrix_product(call.builder, product_of(call, x, weights, 3), false, true);
}

TensorId batch_matmul(const Call& call) {
  return graph::matrix_product(call.builder, {call.tensor(0), call.tensor(1), std::nullopt, call.result()},
                               call.flag(2), call.flag(3));
}

auto pooling(graph::Pool::Kind kind) {
  return [kind](const Call& call) {
    const Places places(call, 1, 2);
    const TensorId x = call.image(places.layout);
    const Shape window = pair_at(call, places.extra);
    const graph::Sliding sliding =
        sliding_of(call, places, common::spatial_sizes(call.builder.shape(x)), window);
    const TensorId y = graph::pool(call.builder, x, {kind, window, sliding}, call.result());
    return call.like_image(call.activated(y, places.activation), places.layout);
  };
}

auto resizing(graph::Resize::Mode mode) {
  return [mode](const Call& call) {
    const TensorId x = call.image(3);
    auto op = graph::Resize::as_in_tensorflow(call.builder.shape(x), mode, call.flag(4), call.flag(5));
    for (size_t axis = 1; axis <= 2; ++axis) {
      const double given = call.real(3 - axis);
      const double size = call.operand(1).code == kInt32
                              ? given
                              : static_cast<float>(op.shape[axis]) * static_cast<float>(given);
      if (std::isnan(size) || size < 1 || size > INT32_MAX) refuse("it cannot resize to {}", size);
      op.shape[axis] = static_cast<int64_t>(size);
    }
    return call.like_image(graph::resize(call.builder, x, op, call.result()), 3);
  };
}

}  // namespace

Rules window_rules() {
  constexpr std::string_view kPool = "Tiiiiiiiii|b>T Tiiiiii|b>T";
  constexpr std::string_view kResize = "Tii|b|b|b>T Tff|b|b|b>T";
  return {{"CONV_2D", "Tttiiiiiii|b|ii>T Tttiiii|b|ii>T", conv_2d},
          {"DEPTHWISE_CONV_2D", "Tttiiiiiiii|b|ii>T Tttiiiii|b|ii>T", depthwise_conv_2d},
          {"GROUPED_CONV_2D", "Tttiiiiiiiib>T Tttiiiiib>T", grouped_conv_2d},
          {"TRANSPOSE_CONV_2D", "Tttiiiiiiib>T TttIiiiib>T", transpose_conv_2d},
          {"FULLY_CONNECTED", "Ttti>T", fully_connected},
          {"BATCH_MATMUL", "TTbb>T", batch_matmul},
          {"AVERAGE_POOL_2D", kPool, pooling(graph::Pool::Kind::kAverage)},
          {"MAX_POOL_2D", kPool, pooling(graph::Pool::Kind::kMax)},
          {"RESIZE_BILINEAR", kResize, resizing(graph::Resize::Mode::kLinear)},
          {"RESIZE_NEAREST_NEIGHBOR", kResize, resizing(graph::Resize::Mode::kNearest)}};
}

}  // namespace hexlane::nnapi

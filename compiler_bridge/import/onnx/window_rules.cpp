#include "compiler_bridge/compose/weights.h"
#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

using graph::Pool;
using graph::Reduce;
using graph::Sliding;
using graph::to_channels_first;
using graph::to_channels_last;

enum class AutoPad : uint8_t { kNotSet, kSameUpper, kSameLower, kValid };

AutoPad auto_pad(const Call& call) {
  if (call.attribute<std::string>("auto_pad", "").empty()) return AutoPad::kNotSet;
  return static_cast<AutoPad>(call.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
}

bool is_same(AutoPad mode) { return mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower; }

Shape spatial_sizes(const Shape& shape) {
  if (shape.size() < 3 || shape.size() > 5)
    refuse("{} must have one to three spatial axes", to_string(shape));
  return axes_between(shape, 2, std::ssize(shape));
}

Shape spatial_attribute(const Call& call, std::string_view name, size_t entries, int64_t least) {
  constexpr int64_t kMost = 1 << 20;
  const Shape values = call.attribute(name, Shape(entries, least));
  if (values.size() != entries || std::ranges::min(values) < least || std::ranges::max(values) > kMost)
    refuse("{} is {}, but needs {} numbers from {} to {}", name, to_string(values), entries, least, kMost);
  return values;
}

Sliding stated_sliding(const Call& call, size_t axes) {
  const Shape pads =
      auto_pad(call) == AutoPad::kNotSet ? spatial_attribute(call, "pads", 2 * axes, 0) : Shape(2 * axes, 0);
  return {spatial_attribute(call, "strides", axes, 1), spatial_attribute(call, "dilations", axes, 1),
          axes_between(pads, 0, axes), axes_between(pads, axes, 2 * axes)};
}

Sliding sliding_over(const Call& call, const Shape& sizes, const Shape& window) {
  Sliding sliding = stated_sliding(call, sizes.size());
  if (is_same(auto_pad(call)))
    graph::pad_to_same(sliding, sizes, window, auto_pad(call) == AutoPad::kSameLower);
  return sliding;
}

Shape window_of(const Call& call, const Shape& x, const Shape& weights) {
  if (weights.size() != x.size()) refuse("weights {} do not fit input {}", to_string(weights), to_string(x));
  const Shape window = spatial_sizes(weights);
  if (call.attribute("kernel_shape", window) != window)
    refuse("its kernel_shape is not that of its weights, {}", to_string(weights));
  return window;
}

void convolution(Call& call) {
  const TensorId weights = weights_along(call.builder, call.filled(1), 0);
  call.give(convolve(call, {call.input(), weights, bias_of(call, 2), call.float_format()}));
}

// From [C, out / groups, taps...] to [taps..., C / groups, out].
TensorId transposed_weights(GraphBuilder& builder, TensorId weights, int64_t groups) {
  const Shape shape = builder.shape(weights);
  if (groups < 1 || shape[0] % groups != 0) refuse("{} channels do not make {} groups", shape[0], groups);
  const Shape taps = spatial_sizes(shape);
  const auto move = [&](TensorId bare) {
    return graph::shuffle(builder, bare, {groups, shape[0] / groups, shape[1], element_count(taps)},
                          {3, 1, 0, 2}, joined({taps, {shape[0] / groups, groups * shape[1]}}));
  };
  std::vector<int64_t> scales = counting(0, groups * shape[1]);
  for (int64_t& scale : scales) scale %= shape[1];
  return graph::relaid(builder, weights, move, scales);
}

// Also sets the padding, if that follows from the sizes.
Shape transposed_sizes(const Call& call, const Shape& from, const Shape& window, Sliding& sliding) {
  const Shape extra = spatial_attribute(call, "output_padding", from.size(), 0);
  const bool is_stated = call.has_attribute("output_shape");
  Shape sizes = call.attribute("output_shape", from);
  if (sizes.size() == from.size() + 2) sizes = spatial_sizes(sizes);
  if (sizes.size() != from.size()) refuse("its output_shape {} has the wrong rank", to_string(sizes));
  check_shape(sizes);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const int64_t whole = (from[axis] - 1) * sliding.stride[axis] +
                          (window[axis] - 1) * sliding.dilation[axis] + 1 + extra[axis];
    if (!is_stated && !is_same(auto_pad(call))) {
      sizes[axis] = whole - sliding.pad_before[axis] - sliding.pad_after[axis];
      continue;
    }
    if (!is_stated) sizes[axis] *= sliding.stride[axis];
    const int64_t padding = std::max<int64_t>(whole - sizes[axis], 0);
    sliding.pad_before[axis] = auto_pad(call) == AutoPad::kSameUpper ? padding / 2 : padding - padding / 2;
  }
  return sizes;
}

void transposed_convolution(Call& call) {
  GraphBuilder& builder = call.builder;
  const Shape from = spatial_sizes(call.filled(0).shape);
  const Shape window = window_of(call, call.shape(0), call.filled(1).shape);
  const int64_t groups = call.integer_or("group", 1);
  Sliding sliding = stated_sliding(call, from.size());
  const Shape sizes = transposed_sizes(call, from, window, sliding);
  const graph::Product product{to_channels_last(builder, call.input()),
                               transposed_weights(builder, weights_along(builder, call.filled(1), 1), groups),
                               bias_of(call, 2), call.float_format()};
  call.give(
      to_channels_first(builder, graph::transposed_convolution(builder, product, sliding, groups, sizes)));
}

void max_pool(Call& call) {
  const TensorId x = call.moved();
  call.give_moved(pool(call, x, Pool::Kind::kMax, call.builder.format(x)));
}

void average_pool(Call& call) {
  // ONNX's own tests and ONNX Runtime divide the last such window by different counts.
  const auto is_dilated = [](int64_t dilation) { return dilation > 1; };
  if (call.flag("ceil_mode") && call.flag("count_include_pad") &&
      std::ranges::any_of(call.attribute("dilations", Shape{}), is_dilated))
    refuse("dilations, ceil_mode and count_include_pad are not supported all together");
  call.give(pool(call, call.input(), Pool::Kind::kAverage, call.float_format()));
}

auto global_pool(Reduce::Kind kind) {
  return [kind](Call& call) { call.give(pool_globally(call, call.input(), kind, call.float_format())); };
}

}  // namespace

TensorId convolve(Call& call, graph::Product product) {
  GraphBuilder& builder = call.builder;
  const Shape x = builder.shape(product.x);
  const Shape window = window_of(call, x, builder.shape(product.weights));
  const Sliding sliding = sliding_over(call, spatial_sizes(x), window);
  product.x = to_channels_last(builder, product.x);
  product.weights = builder.transpose(product.weights, joined({counting(2, std::ssize(x)), {1, 0}}));
  return to_channels_first(builder,
                           graph::convolution(builder, product, sliding, call.integer_or("group", 1)));
}

TensorId pool(Call& call, TensorId x, Pool::Kind kind, const Format& result) {
  GraphBuilder& builder = call.builder;
  const Shape sizes = spatial_sizes(builder.shape(x));
  if (!call.has_attribute("kernel_shape")) refuse("it needs attribute 'kernel_shape'");
  const Shape window = spatial_attribute(call, "kernel_shape", sizes.size(), 1);
  const graph::Pooling pooling{kind, window, sliding_over(call, sizes, window),
                               call.flag("count_include_pad"),
                               call.flag("ceil_mode") && !is_same(auto_pad(call))};
  return to_channels_first(builder, graph::pool(builder, to_channels_last(builder, x), pooling, result));
}

TensorId pool_globally(Call& call, TensorId x, Reduce::Kind kind, const Format& result) {
  GraphBuilder& builder = call.builder;
  const std::vector<int64_t> axes = counting(1, 1 + std::ssize(spatial_sizes(builder.shape(x))));
  return to_channels_first(builder,
                           graph::reduce(builder, to_channels_last(builder, x), kind, axes, true, result));
}

Rules window_rules() {
  constexpr std::string_view kSpatialLimit = "One to three spatial axes.";
  return {
      {"AveragePool", average_pool, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       "One to three spatial axes. Not dilated with both `ceil_mode` and `count_include_pad`."},
      {"Conv", convolution, 3, kConvolutionAttributes, kSpatialLimit},
      {"ConvTranspose", transposed_convolution, 3,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides", kSpatialLimit},
      {"GlobalAveragePool", global_pool(Reduce::Kind::kMean), 1, "", kSpatialLimit},
      {"GlobalMaxPool", global_pool(Reduce::Kind::kMax), 1, "", kSpatialLimit},
      {"MaxPool", max_pool, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
       "One to three spatial axes. No indices."},
  };
}

}  // namespace hexlane::onnx_import

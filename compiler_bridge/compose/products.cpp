#include <algorithm>

#include "compiler_bridge/compose/integers.h"
#include "compiler_bridge/compose/weights.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

// x and the weights have rank 4, and the last two entries of `sliding` apply.
TensorId convolve_planes(GraphBuilder& builder, const Product& product, const Sliding& sliding,
                         int64_t groups) {
  std::vector inputs{product.x, product.weights};
  if (product.bias) inputs.push_back(*product.bias);
  return builder.apply(Convolution{as_pair(sliding.stride, 1), as_pair(sliding.dilation, 1),
                                   as_pair(sliding.pad_before, 0), as_pair(sliding.pad_after, 0), groups,
                                   product.stage, product.source_macs, product.has_filler_taps},
                       inputs, product.result);
}

Shape window_positions(Shape extents, const Shape& filter, const Sliding& sliding) {
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t padded = extents[axis] + sliding.pad_before[axis] + sliding.pad_after[axis];
    extents[axis] = (padded - window_span(filter[axis], sliding.dilation[axis])) / sliding.stride[axis] + 1;
  }
  return extents;
}

// Each depth of the result is a plane whose channels hold all the depth taps, so there is one sum.
TensorId convolve_volumes(GraphBuilder& builder, Product product, const Sliding& sliding, int64_t groups) {
  const Shape filter = builder.shape(product.weights);
  const Shape extents = axes_between(builder.shape(product.x), 1, 4);
  const TensorId padded = pad_with_zeros(builder, product.x, 1, sliding.pad_before[0], sliding.pad_after[0]);
  const Shape x = builder.shape(padded);
  const int64_t travel = x[1] - window_span(filter[0], sliding.dilation[0]);
  if (travel < 0) refuse("its filter {} is larger than its padded input {}", to_string(filter), to_string(x));
  need_at_most(filter[0], kMaxPieces, "taps in depth");
  const int64_t depth = travel / sliding.stride[0] + 1;
  if (!product.source_macs) {
    const Shape positions = joined({{x[0]}, window_positions(extents, filter, sliding)});
    product.source_macs = count_sliding_macs(filter, positions, extents, sliding);
  }
  std::vector<TensorId> taps(filter[0]);
  for (int64_t tap = 0; tap < filter[0]; ++tap) {
    taps[tap] = builder.reshape(builder.slice(padded, 1, tap * sliding.dilation[0], depth, sliding.stride[0]),
                                {x[0] * depth, x[2], x[3], groups, filter[3]});
  }
  product.x = builder.reshape(concat(builder, taps, 4, builder.format(padded)),
                              {x[0] * depth, x[2], x[3], filter[0] * x[4]});
  product.weights = relaid(builder, product.weights, [&](TensorId bare) {
    return shuffle(builder, bare, filter, {1, 2, 0, 3, 4},
                   {filter[1], filter[2], filter[0] * filter[3], filter[4]});
  });
  const TensorId planes = convolve_planes(builder, product, sliding, groups);
  return builder.reshape(planes, joined({{x[0], depth}, axes_between(builder.shape(planes), 1, 4)}));
}

TensorId swap_last_axes(GraphBuilder& builder, TensorId x) {
  std::vector<int64_t> order = counting(builder.tensor(x).rank());
  std::swap(order[order.size() - 2], order.back());
  return builder.transpose(x, order);
}

TensorId fully_connected(GraphBuilder& builder, Product product, int64_t outputs, bool transposes_weights) {
  const int64_t depth = builder.shape(product.x).back();
  const Shape filter{1, 1, depth, outputs};
  product.x = builder.reshape(product.x, {1, 1, builder.tensor(product.x).elements() / depth, depth});
  const auto turn = [&](TensorId bare) { return shuffle(builder, bare, {outputs, depth}, {1, 0}, filter); };
  product.weights = transposes_weights ? relaid(builder, product.weights, turn)
                                       : reshape_weights(builder, product.weights, filter);
  return convolve_planes(builder, product, completed({}, 2), 1);
}

}  // namespace

MacCount count_sliding_macs(const Shape& filter, const Shape& positions, const Shape& extents,
                            const Sliding& sliding) {
  const int64_t for_a_tap = positions[0] * filter.end()[-2] * filter.back();
  MacCount macs{for_a_tap, for_a_tap};
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    macs.stated *= positions[axis + 1] * filter[axis];
    macs.needed *= count_taps_within(extents[axis], positions[axis + 1], filter[axis], sliding.stride[axis],
                                     sliding.dilation[axis], sliding.pad_before[axis]);
  }
  return macs;
}

TensorId convolve(GraphBuilder& builder, Product product, const Sliding& sliding, int64_t groups) {
  const Shape x = builder.shape(product.x);
  if (x.size() == 5) return convolve_volumes(builder, product, sliding, groups);
  if (x.size() == 4) return convolve_planes(builder, product, sliding, groups);
  product.x = builder.reshape(product.x, {x[0], 1, x[1], x[2]});
  product.weights = reshape_weights(builder, product.weights, with_rank(builder.shape(product.weights), 4));
  const TensorId row = convolve_planes(builder, product, sliding, groups);
  return builder.reshape(row, joined({{x[0]}, axes_between(builder.shape(row), 2, 4)}));
}

TensorId convolution(GraphBuilder& builder, const Product& product, const Sliding& sliding, int64_t groups) {
  const Sliding whole = completed(sliding, spatial_rank(builder.shape(product.x)));
  return with_checked_filter(builder, product, groups, [&](const Product& checked) {
    return convolve(builder, checked, whole, groups);
  });
}

TensorId matrix_product(GraphBuilder& builder, const Product& product, bool transposes_x,
                        bool transposes_weights) {
  const auto is_wide = [&](TensorId id) {
    return builder.format(id).is_plain() && info(builder.tensor(id).type).bits > 16;
  };
  if (product.result.is_plain() && !product.stage.rescale && is_wide(product.x) && is_wide(product.weights))
    return integer_product(builder, product, transposes_x, transposes_weights);
  Product turned = product;
  if (transposes_x && builder.tensor(product.x).rank() > 1) turned.x = swap_last_axes(builder, product.x);
  const Shape x = builder.shape(turned.x);
  const Shape weights = builder.shape(product.weights);
  const bool outputs_first = transposes_weights || weights.size() == 1;
  const Shape a = with_rank(x, std::max<size_t>(2, weights.size()));
  const Shape b = with_rank(weights, a.size());
  const int64_t batch_axes = std::ssize(a) - 2;
  const int64_t outputs = b[batch_axes + (outputs_first ? 0 : 1)];
  if (x.empty() || weights.empty() || a.back() != b[batch_axes + (outputs_first ? 1 : 0)]) {
    refuse("{} cannot be multiplied by {}{}", to_string(x), transposes_weights ? "the transpose of " : "",
           to_string(weights));
  }
  Shape shape = broadcast_shapes(axes_between(a, 0, batch_axes), axes_between(b, 0, batch_axes));
  if (x.size() > 1) shape.push_back(a[batch_axes]);
  if (weights.size() > 1) shape.push_back(outputs);

  const bool is_one_matrix = element_count(axes_between(b, 0, batch_axes)) == 1;
  const auto bias = is_one_matrix ? constant_bias(builder, product, outputs) : std::nullopt;
  const bool is_layer = is_one_matrix && (builder.tensor(product.weights).is_constant || bias);
  std::optional<int64_t> output_axis;
  if (is_layer) output_axis = std::ssize(weights) - (outputs_first ? 2 : 1);
  turned.weights = scaled_by_output(builder, product.weights, output_axis, is_exact(product));
  return with_bias(builder, turned, bias, [&](const Product& checked) {
    if (is_layer) return builder.reshape(fully_connected(builder, checked, outputs, outputs_first), shape);
    const std::vector inputs{builder.reshape(checked.x, a), builder.reshape(checked.weights, b)};
    return builder.reshape(
        builder.apply(MatMul{outputs_first, checked.stage, checked.source_macs}, inputs, checked.result),
        shape);
  });
}

}  // namespace hexlane::graph

#pragma once

#include "compiler_bridge/compose/parts.h"

// How the sums of products take their weights and biases.
namespace hexlane::graph {

using Sum = std::function<TensorId(const Product&)>;

bool is_exact(const Product& product);

// A sum can take out a scale for each output; weights with scales along another axis become floats.
TensorId scaled_by_output(GraphBuilder& builder, TensorId weights, std::optional<int64_t> output_axis,
                          bool must_stay_integers);

// Moves a constant as bare stored values, and then gives it back its encodings and blocks. The result has its
// outputs on the last axis; `sources` says which old output each one is, unless they are the same.
TensorId relaid(GraphBuilder& builder, TensorId id, const std::function<TensorId(TensorId)>& move,
                const std::vector<int64_t>& sources = {});
TensorId reshape_weights(GraphBuilder& builder, TensorId id, const Shape& shape);

// The bias as a constant [outputs], if it can be one.
std::optional<TensorId> constant_bias(GraphBuilder& builder, const Product& product, int64_t outputs);

// Gives `sum` the product with `staged_bias`. Without that, the product's own bias is added afterwards.
TensorId with_bias(GraphBuilder& builder, Product product, std::optional<TensorId> staged_bias,
                   const Sum& sum);

// Gives `sum` a convolution whose weights fit its input, and whose bias is absent or a constant [outputs].
TensorId with_checked_filter(GraphBuilder& builder, Product product, int64_t groups, const Sum& sum);

// Of a filter [taps..., depth, outputs] that is applied at `positions`, which are [N, spatial...], and whose
// taps reach into a tensor with the spatial `extents`.
MacCount count_sliding_macs(const Shape& filter, const Shape& positions, const Shape& extents,
                            const Sliding& sliding);

// Such a convolution, with a completed `sliding`.
TensorId convolve(GraphBuilder& builder, Product product, const Sliding& sliding, int64_t groups);

}  // namespace hexlane::graph

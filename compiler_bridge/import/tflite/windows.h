#pragma once

#include "compiler_bridge/import/tflite/operation.h"

namespace hexlane::tflite {

using common::spatial_sizes;

// From options that start with the padding and then the strides. They list width before height, and depth
// first. `sizes` are the input's, or the result's for a transposed convolution.
graph::Sliding read_sliding(const Operation& op, const Shape& sizes, const Shape& window,
                            std::optional<int> first_dilation_field = std::nullopt);

// A positive option for each spatial axis, from neighbouring fields in that same order.
Shape read_spatial(const Operation& op, int first_field, size_t axes, int32_t absent = 0);

}  // namespace hexlane::tflite

#include "compiler_bridge/import/tflite/windows.h"

#include "isa/support/error.h"

namespace hexlane::tflite {

Shape read_spatial(const Operation& op, int first_field, size_t axes, int32_t absent) {
  Shape values(axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    values[axis] = op.option(first_field + static_cast<int>(axis), absent);
    if (values[axis] < 1) refuse("it has a stride, dilation or window of {}", values[axis]);
  }
  std::swap(values[axes - 2], values[axes - 1]);
  return values;
}

graph::Sliding read_sliding(const Operation& op, const Shape& sizes, const Shape& window,
                            std::optional<int> first_dilation_field) {
  enum Field : uint8_t { kPadding, kFirstStride };
  enum Padding : uint8_t { kSame, kValid };
  graph::Sliding sliding{read_spatial(op, kFirstStride, sizes.size())};
  if (first_dilation_field) sliding.dilation = read_spatial(op, *first_dilation_field, sizes.size(), 1);
  const auto padding = op.options().scalar<uint8_t>(kPadding);
  if (padding > kValid) refuse("padding {} is unknown", padding);
  if (padding == kSame) graph::pad_to_same(sliding, sizes, window);
  return sliding;
}

}  // namespace hexlane::tflite

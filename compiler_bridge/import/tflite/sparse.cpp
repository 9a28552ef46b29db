#include <algorithm>

#include "compiler_bridge/import/tflite/model.h"
#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

constexpr int64_t kMaxDenseElements = 1 << 28;

void require_fit(bool fits) {
  if (!fits) refuse("its sparse layout does not fit its shape and data");
}

// For each axis that a level may name: its size, and its stride in the dense tensor.
std::vector<graph::Factor> level_axes(const Sparsity& sparsity, const Shape& shape) {
  const Shape strides = dense_strides(shape);
  const int64_t rank = std::ssize(shape);
  require_fit(sparsity.block_axes.size() <= shape.size() &&
              sparsity.levels.size() == shape.size() + sparsity.block_axes.size());
  std::vector<graph::Factor> axes(sparsity.levels.size());
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    const auto level = std::ranges::find(sparsity.levels, axis, &SparseLevel::axis);
    require_fit(level != sparsity.levels.end());
    if (axis < rank) {
      axes[axis] = {shape[axis], strides[axis]};
      continue;
    }
    const int64_t along = sparsity.block_axes[axis - rank];
    const int64_t size = level->dense_size;
    require_fit(along >= 0 && along < rank && size > 0 && axes[along].size % size == 0);
    axes[axis] = {size, axes[along].stride};
    axes[along] = {axes[along].size / size, axes[along].stride * size};
  }
  return axes;
}

// From the offsets in the dense tensor of one level's nodes, those of the next.
std::vector<int64_t> children_of(const std::vector<int64_t>& nodes, const SparseLevel& level,
                                 graph::Factor axis) {
  std::vector<int64_t> children;
  const Shape& segments = level.segments;
  require_fit(level.is_dense ? level.dense_size == axis.size
                             : segments.size() == nodes.size() + 1 && std::ranges::is_sorted(segments) &&
                                   segments.front() == 0 && segments.back() == std::ssize(level.indices));
  for (size_t node = 0; node < nodes.size(); ++node) {
    const int64_t first = level.is_dense ? 0 : segments[node];
    const int64_t end = level.is_dense ? axis.size : segments[node + 1];
    for (int64_t at = first; at < end; ++at) {
      const int64_t index = level.is_dense ? at : level.indices[at];
      require_fit(index >= 0 && index < axis.size &&
                  (at == first || level.is_dense || index > level.indices[at - 1]));
      children.push_back(nodes[node] + index * axis.stride);
    }
  }
  return children;
}

}  // namespace

Bytes densify(const Sparsity& sparsity, std::span<const uint8_t> stored, const graph::Tensor& tensor) {
  if (tensor.type == DataType::kI4 || tensor.elements() > kMaxDenseElements)
    refuse("a sparse layout is only read for up to {} elements of whole bytes", kMaxDenseElements);
  const std::vector<graph::Factor> axes = level_axes(sparsity, tensor.shape);
  std::vector<int64_t> offsets{0};
  for (const SparseLevel& level : sparsity.levels) offsets = children_of(offsets, level, axes[level.axis]);
  const int64_t size = byte_size(tensor.type);
  require_fit(stored.size() == offsets.size() * size);
  Bytes dense(tensor.bytes());
  for (size_t at = 0; at < offsets.size(); ++at)
    std::copy_n(stored.data() + at * size, size, dense.data() + offsets[at] * size);
  return dense;
}

}  // namespace hexlane::tflite

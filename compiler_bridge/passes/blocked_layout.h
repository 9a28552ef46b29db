#pragma once

#include <map>

#include "compiler_bridge/graph/graph.h"

namespace hexlane::passes {

// The sizes that tensors have in a vendor's blocked layout. A block holds 32 channels of 8 rows of an image,
// and 8 bytes' worth of its columns. A sequence is cut into as many positions.
inline constexpr int64_t kBlockChannels = 32;
inline constexpr int64_t kBlockHeight = 8;

// Whether just one axis before the channels has several positions.
bool is_sequence(const Shape& shape);

// Of an image, or of a sequence if either side is 1.
int64_t padded_positions(int64_t images, int64_t height, int64_t width, int64_t element_bytes);

// For a tensor whose last axis has the channels.
int64_t padded_bytes(const Shape& shape, int64_t element_bytes);

// Follows which tensors are blocked, and as what shape, through a graph whose reshapes have merged axes.
class BlockedTensors {
 public:
  void note(graph::TensorId id, Shape shape) { shapes_[id] = std::move(shape); }
  void pass_on(graph::TensorId from, graph::TensorId to) {
    if (const Shape* shape = find(from)) note(to, *shape);
  }

  // Null for a tensor that is flat.
  const Shape* find(graph::TensorId id) const {
    const auto found = shapes_.find(id);
    return found == shapes_.end() ? nullptr : &found->second;
  }

 private:
  std::map<graph::TensorId, Shape> shapes_;
};

}  // namespace hexlane::passes

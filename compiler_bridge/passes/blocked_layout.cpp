#include "compiler_bridge/passes/blocked_layout.h"

#include "isa/support/integers.h"

namespace hexlane::passes {
namespace {

constexpr int64_t kBlockWidthBytes = 8;

}  // namespace

bool is_sequence(const Shape& shape) {
  return !shape.empty() &&
         std::count_if(shape.begin(), shape.end() - 1, [](int64_t size) { return size > 1; }) == 1;
}

int64_t padded_positions(int64_t images, int64_t height, int64_t width, int64_t element_bytes) {
  const int64_t block_width = ceil_div(kBlockWidthBytes, element_bytes);
  if (height == 1 || width == 1) return round_up(images * height * width, kBlockHeight * block_width);
  return images * round_up(height, kBlockHeight) * round_up(width, block_width);
}

int64_t padded_bytes(const Shape& shape, int64_t element_bytes) {
  const Shape image = graph::with_rank(shape, std::max<size_t>(shape.size(), 3));
  const int64_t channels = image.back();
  const int64_t width = image.end()[-2];
  const int64_t height = image.end()[-3];
  const int64_t positions = element_count(image) / channels;
  if (positions == 1) return channels * element_bytes;  // A single row stays flat.
  return padded_positions(positions / (height * width), height, width, element_bytes) *
         round_up(channels, kBlockChannels) * element_bytes;
}

}  // namespace hexlane::passes

#include "compiler_bridge/schedule/buffers.h"

namespace hexlane::schedule {
namespace {

// Returns the bytes that got no place.
int64_t place_with_grace(std::vector<Buffer>& buffers, int64_t capacity, int64_t grace) {
  int64_t left_out = 0;
  for (Buffer& buffer : buffers) buffer.offset.reset();
  for (Buffer& buffer : buffers) {
    const std::vector<Interval> free =
        gaps_between(buffers, {buffer.life.begin - grace, buffer.life.end + grace}, capacity);
    const auto gap = std::ranges::find_if(free, [&](Interval range) { return range.size() >= buffer.bytes; });
    if (gap == free.end()) {
      left_out += buffer.bytes;
    } else {
      buffer.offset = gap->begin;
    }
  }
  return left_out;
}

}  // namespace

std::vector<Interval> gaps_between(const std::vector<Buffer>& buffers, Interval life, int64_t capacity) {
  std::vector<Interval> taken{{capacity, capacity}};
  for (const Buffer& other : buffers) {
    if (other.offset && other.life.overlaps(life))
      taken.push_back({*other.offset, *other.offset + other.bytes});
  }
  coalesce(taken);
  std::vector<Interval> free;
  int64_t begin = 0;
  for (const Interval& range : taken) {
    if (range.begin > begin) free.push_back({begin, range.begin});
    begin = range.end;
  }
  return free;
}

void place_buffers(std::vector<Buffer>& buffers, int64_t capacity) {
  const int64_t least_left_out = place_with_grace(buffers, capacity, 0);
  for (int64_t grace = kGraceLayers; place_with_grace(buffers, capacity, grace) > least_left_out;) --grace;
}

int64_t top_of(const std::vector<Buffer>& buffers) {
  int64_t top = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.offset) top = std::max(top, *buffer.offset + buffer.bytes);
  }
  return top;
}

}  // namespace hexlane::schedule

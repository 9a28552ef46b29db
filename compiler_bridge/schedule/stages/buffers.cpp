#include "compiler_bridge/schedule/stages/buffers.h"

namespace hexlane::schedule {
namespace {

// Returns the bytes that got no place.
int64_t place_with_grace(std::vector<Buffer>& buffers, int64_t grace) {
  int64_t left_out = 0;
  Occupancy placed;
  for (Buffer& buffer : buffers) {
    buffer.offset.reset();
    const std::vector<Interval> free =
        placed.gaps({buffer.life.begin - grace, buffer.life.end + grace}, buffer.ceiling);
    const auto gap = std::ranges::find_if(free, [&](Interval range) { return range.size() >= buffer.bytes; });
    if (gap == free.end()) {
      left_out += buffer.bytes;
    } else {
      buffer.offset = gap->begin;
      placed.add(buffer);
    }
  }
  return left_out;
}

}  // namespace

void Occupancy::add(const Buffer& placed) {
  for (int64_t spell = placed.life.begin / kLayersInASpell; spell * kLayersInASpell < placed.life.end;
       ++spell) {
    if (spell >= std::ssize(spells_)) spells_.resize(spell + 1);
    spells_[spell].push_back(placed);
  }
}

std::vector<Interval> Occupancy::gaps(Interval life, int64_t capacity, std::span<const Buffer> others) const {
  std::vector<Interval> taken{{capacity, capacity}};
  const int64_t first = std::max<int64_t>(0, life.begin) / kLayersInASpell;
  const auto take = [&](std::span<const Buffer> buffers, int64_t earliest) {
    for (const Buffer& one : buffers) {
      if (one.offset && one.life.begin >= earliest && one.life.overlaps(life))
        taken.push_back({*one.offset, *one.offset + one.bytes});
    }
  };
  take(others, 0);
  for (int64_t spell = first; spell < std::ssize(spells_) && spell * kLayersInASpell < life.end; ++spell)
    take(spells_[spell], spell == first ? 0 : spell * kLayersInASpell);
  coalesce(taken);
  std::vector<Interval> free;
  int64_t begin = 0;
  for (const Interval& range : taken) {
    if (const int64_t end = std::min(range.begin, capacity); end > begin) free.push_back({begin, end});
    begin = range.end;
  }
  return free;
}

void place_buffers(std::vector<Buffer>& buffers) {
  const int64_t least_left_out = place_with_grace(buffers, 0);
  for (int64_t grace = kGraceLayers; place_with_grace(buffers, grace) > least_left_out;) --grace;
}

int64_t top_of(const std::vector<Buffer>& buffers) {
  int64_t top = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.offset) top = std::max(top, *buffer.offset + buffer.bytes);
  }
  return top;
}

}  // namespace hexlane::schedule

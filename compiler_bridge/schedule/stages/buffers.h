#pragma once

#include <optional>
#include <span>
#include <vector>

#include "isa/address_spaces.h"

namespace hexlane::schedule {

// Memory is reused no sooner than this many layers after its last use, where there is room, so that
// neighbouring layers can overlap.
inline constexpr int64_t kGraceLayers = 2;

struct Buffer {
  int64_t bytes;
  Interval life;  // In layers.
  std::optional<int64_t> offset;
  int64_t ceiling = kAddressLimit;
};

// Buffers that have their places, by the layers in which they live.
class Occupancy {
 public:
  void add(const Buffer& placed);

  // Below `capacity`, between those of these buffers and of the others that are alive at some time in `life`.
  std::vector<Interval> gaps(Interval life, int64_t capacity, std::span<const Buffer> others = {}) const;

 private:
  static constexpr int64_t kLayersInASpell = 16;

  std::vector<std::vector<Buffer>> spells_;
};

// Gives each buffer, in the order given, the lowest place that is free, if there is one below its ceiling.
// Buffers get as much grace as costs no other its place.
void place_buffers(std::vector<Buffer>& buffers);

int64_t top_of(const std::vector<Buffer>& buffers);

}  // namespace hexlane::schedule

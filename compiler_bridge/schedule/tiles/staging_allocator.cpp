#include "compiler_bridge/schedule/tiles/staging_allocator.h"

#include <numeric>

namespace hexlane::schedule {
namespace {

// For how many layers memory has been free.
constexpr auto kAges = std::to_array<int64_t>({64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1, 0});

// The largest slots go first, each into the first gap that holds it.
std::optional<Slots> first_fit(const std::vector<Staging>& staging, std::vector<Interval> gaps) {
  std::vector<size_t> order(staging.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t operand) { return staging[operand].bytes; });
  Slots slots(staging.size());
  for (const size_t operand : order) {
    const auto [bytes, count, holds_all] = staging[operand];
    for (Interval& gap : gaps) {
      for (; std::ssize(slots[operand]) < count && gap.size() >= bytes; gap.begin += bytes)
        slots[operand].push_back(gap.begin);
    }
    if (std::ssize(slots[operand]) < count) return std::nullopt;
  }
  return slots;
}

// The same gaps, starting from `cursor` and wrapping round.
std::vector<Interval> rotated(const std::vector<Interval>& gaps, int64_t cursor) {
  std::vector<Interval> result;
  for (const Interval& gap : gaps) {
    if (gap.end > cursor) result.push_back({std::max(gap.begin, cursor), gap.end});
  }
  for (const Interval& gap : gaps) {
    if (gap.begin < cursor) result.push_back({gap.begin, std::min(gap.end, cursor)});
  }
  return result;
}

}  // namespace

bool slots_fit(const std::vector<Staging>& staging, const std::vector<Interval>& gaps) {
  int64_t needed = 0;
  for (const Staging& one : staging) needed += one.bytes * one.slots;
  int64_t room = 0;
  for (const Interval gap : gaps) room += gap.size();
  return needed <= room && (gaps.empty() || needed <= gaps[0].size() || first_fit(staging, gaps).has_value());
}

// The cursor goes past the slot that is furthest round the ring.
std::optional<Slots> StagingAllocator::take(int64_t layer, const std::vector<Staging>& staging,
                                            const std::vector<Interval>& gaps, int64_t start) {
  std::optional<Slots> slots = first_fit(staging, gaps);
  if (!slots) return slots;
  std::pair<bool, int64_t> furthest{false, start};
  for (size_t operand = 0; operand < staging.size(); ++operand) {
    for (const int64_t address : (*slots)[operand]) {
      furthest = std::max(furthest, {address < start, address + staging[operand].bytes});
      if (!recent_.empty() && recent_.back().life.begin == layer &&
          recent_.back().offset == address - recent_.back().bytes) {
        recent_.back().bytes += staging[operand].bytes;
      } else {
        recent_.push_back({staging[operand].bytes, {layer, layer + 1}, address});
      }
    }
  }
  cursor_ = furthest.second;
  return slots;
}

Slots StagingAllocator::allocate(int64_t layer, const Stage& stage, const std::vector<Staging>& staging,
                                 const std::vector<Interval>& sure_gaps) {
  if (std::ranges::count(staging, 0, &Staging::slots) == std::ssize(staging)) return Slots(staging.size());
  std::erase_if(recent_, [&](const Buffer& slot) { return slot.life.end <= layer - kAges.front(); });
  // The next stripe comes back to this layer straight from the stage's last.
  const int64_t ahead = std::max(kGraceLayers, stage.takes_turns() ? stage.layers.end - layer - 1 : 0);
  for (const int64_t age : kAges) {
    const std::vector<Interval> gaps =
        plan_.free_tcm({layer - age, layer + 1 + std::min(age, ahead)}, recent_);
    for (const int64_t start : {cursor_, int64_t{0}}) {
      if (std::optional<Slots> slots = take(layer, staging, rotated(gaps, start), start))
        return std::move(*slots);
    }
  }
  std::optional<Slots> slots = take(layer, staging, sure_gaps, 0);
  if (!slots) throw std::logic_error("a tiling was chosen that does not fit");
  return std::move(*slots);
}

}  // namespace hexlane::schedule

#include "hw/model/shadow_memory.h"

#include "isa/program/program.h"

namespace hexlane::model {
namespace {

bool conflict(const Access& earlier, const Access& later, const VectorClock& known) {
  if (earlier.agent < 0 || earlier.epoch <= known[earlier.agent]) return false;
  // Even a pipelined unit lands its own writes in order.
  return earlier.agent != later.agent || !earlier.writes || !later.writes;
}

}  // namespace

ShadowMemory::Outcome ShadowMemory::record(Interval range, const Access& access, const VectorClock& known) {
  Outcome outcome;
  const auto check = [&](const Access& earlier, Interval part) {
    if (!outcome.race && conflict(earlier, access, known)) outcome.race = {part.begin, earlier, access};
  };
  if (access.writes) {
    cells_.for_each(range, [&](Interval part, const Cell& cell) {
      check(cell.writer, part);
      for (const Access& reader : cell.readers) check(reader, part);
      end_life(cell, part.size(), access.cycle);
    });
    cells_.assign(range, {access, {}});
    return outcome;
  }
  cells_.update(range, [&](Interval part, Cell& cell) {
    check(cell.writer, part);
    if (cell.writer.agent < 0 && cell.readers.empty()) outcome.untouched_bytes += part.size();
    const auto own = std::ranges::find(cell.readers, access.agent, &Access::agent);
    (own == cell.readers.end() ? cell.readers.emplace_back() : *own) = access;
  });
  return outcome;
}

void ShadowMemory::end_life(const Cell& cell, int64_t bytes, Cycle overwritten_at) {
  if (cell.writer.agent < 0 || cell.readers.empty()) return;
  const Cycle end = std::min(overwritten_at, std::ranges::max(cell.readers, {}, &Access::cycle).cycle);
  if (end <= cell.writer.cycle) return;
  live_changes_[cell.writer.cycle] += bytes;
  live_changes_[end] -= bytes;
}

int64_t ShadowMemory::resident_bytes() const {
  int64_t bytes = 0;
  cells_.for_each({0, kAddressLimit}, [&](Interval part, const Cell& cell) {
    if (cell.is_inherited && !cell.readers.empty()) bytes += part.size();
  });
  return bytes;
}

std::vector<Interval> ShadowMemory::in_use() const {
  std::vector<Interval> ranges;
  cells_.for_each({0, kAddressLimit}, [&](Interval part, const Cell& cell) {
    if (cell.is_inherited || cell.writer.agent >= 0) ranges.push_back(part);
  });
  coalesce(ranges);
  return ranges;
}

std::map<Cycle, int64_t> ShadowMemory::live_bytes() {
  live_changes_[0] += resident_bytes();
  cells_.for_each({0, kAddressLimit},
                  [&](Interval part, const Cell& cell) { end_life(cell, part.size(), kNever); });
  int64_t live = 0;
  for (auto& [cycle, change] : live_changes_) change = live += change;
  return std::move(live_changes_);
}

}  // namespace hexlane::model

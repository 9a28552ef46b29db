#include "hw/model/shadow_memory.h"

#include <utility>

#include "isa/address_spaces.h"

namespace hexlane::model {
namespace {

constexpr size_t kSpareCells = 1024;

bool conflict(const Access& earlier, const Access& later, const VectorClock& known) {
  if (earlier.agent < 0 || earlier.epoch <= known[earlier.agent]) return false;
  // Even a pipelined unit lands its own writes in order.
  return earlier.agent != later.agent || !earlier.writes || !later.writes;
}

}  // namespace

ShadowMemory::Outcome ShadowMemory::record(Interval range, const Access& access, const VectorClock& known) {
  if (access != latest_) begin(access);
  Outcome outcome;
  int64_t pieces = 0;
  cell_of_.update(range, [&](Interval part, CellId& cell) {
    Transition& taken = transition(cell, part.begin, known, outcome);
    cell = taken.to;
    taken.dead_bytes += part.size();
    if (taken.was_untouched) outcome.untouched_bytes += part.size();
    ++pieces;
  });
  if (access.writes && pieces > 1) cell_of_.assign(range, written_);
  return outcome;
}

void ShadowMemory::begin(const Access& access) {
  for (Transition& taken : transitions_) settle(taken);
  if (cells_.size() >= tidy_at_) drop_unused_cells();
  latest_ = access;
  if (access.writes) written_ = add_cell({access});
}

ShadowMemory::Transition& ShadowMemory::transition(CellId from, int64_t address, const VectorClock& known,
                                                   Outcome& outcome) {
  Transition& taken = transitions_[from % transitions_.size()];
  if (taken.from == from) return taken;
  settle(taken);
  const auto check = [&](const Access& earlier) {
    if (!outcome.race && conflict(earlier, latest_, known)) outcome.race = {address, earlier, latest_};
  };
  const Cell& cell = cells_[from];
  check(cell.writer);
  if (latest_.writes) {
    std::ranges::for_each(cell.readers, check);
    return taken = {.from = from, .to = written_, .life = life_of(cell, latest_.cycle)};
  }
  taken = {.from = from, .was_untouched = cell.writer.agent < 0 && cell.readers.empty()};
  Cell read = cell;
  const auto own = std::ranges::find(read.readers, latest_.agent, &Access::agent);
  (own == read.readers.end() ? read.readers.emplace_back() : *own) = latest_;
  taken.to = add_cell(std::move(read));
  return taken;
}

void ShadowMemory::settle(Transition& transition) {
  add_life(transition.life, transition.dead_bytes);
  transition = {};
}

ShadowMemory::CellId ShadowMemory::add_cell(Cell cell) {
  cells_.push_back(std::move(cell));
  return static_cast<CellId>(cells_.size() - 1);
}

void ShadowMemory::drop_unused_cells() {
  std::vector<Cell> old = std::exchange(cells_, {});
  std::vector<std::optional<CellId>> renumbered(old.size());
  size_t pieces = 0;
  cell_of_.update({0, INT64_MAX}, [&](Interval, CellId& cell) {
    std::optional<CellId>& number = renumbered[cell];
    if (!number) number = add_cell(std::move(old[cell]));
    cell = *number;
    ++pieces;
  });
  tidy_at_ = cells_.size() + pieces + kSpareCells;
}

Interval ShadowMemory::life_of(const Cell& cell, Cycle overwritten_at) {
  if (cell.writer.agent < 0 || cell.readers.empty()) return {};
  return {cell.writer.cycle,
          std::min(overwritten_at, std::ranges::max(cell.readers, {}, &Access::cycle).cycle)};
}

void ShadowMemory::add_life(Interval life, int64_t bytes) {
  if (life.size() <= 0) return;
  live_changes_[life.begin] += bytes;
  live_changes_[life.end] -= bytes;
}

int64_t ShadowMemory::resident_bytes() const {
  int64_t bytes = 0;
  cell_of_.for_each({0, kAddressLimit}, [&](Interval part, CellId cell) {
    if (cells_[cell].is_inherited && !cells_[cell].readers.empty()) bytes += part.size();
  });
  return bytes;
}

std::vector<Interval> ShadowMemory::in_use() const {
  std::vector<Interval> ranges;
  cell_of_.for_each({0, kAddressLimit}, [&](Interval part, CellId cell) {
    if (cells_[cell].is_inherited || cells_[cell].writer.agent >= 0) ranges.push_back(part);
  });
  coalesce(ranges);
  return ranges;
}

std::map<Cycle, int64_t> ShadowMemory::live_bytes() {
  for (Transition& taken : transitions_) settle(taken);
  live_changes_[0] += resident_bytes();
  cell_of_.for_each({0, kAddressLimit}, [&](Interval part, CellId cell) {
    add_life(life_of(cells_[cell], kNever), part.size());
  });
  int64_t live = 0;
  for (auto& [cycle, change] : live_changes_) change = live += change;
  return std::move(live_changes_);
}

}  // namespace hexlane::model

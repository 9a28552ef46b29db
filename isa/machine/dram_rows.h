#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "isa/machine/machine.h"

namespace hexlane {

using Tick = int64_t;  // A burst takes no whole number of cycles.
inline constexpr Tick kTicksPerCycle = 4096;

inline Tick ticks_in(double nanoseconds, const Machine& machine) {
  return std::llround(kTicksPerCycle * machine.cycles_in(nanoseconds));
}

inline Tick ticks_to_move(int64_t bytes, double gb_per_s, const Machine& machine) {
  return std::llround(
      std::ceil(static_cast<double>(kTicksPerCycle * bytes) / machine.bytes_per_cycle_at(gb_per_s)));
}

// A bank's latest rows. The first is the open one.
class RecentRows {
 public:
  // A controller serves the queued bursts of a row together, so a row that still has some is a hit too.
  bool is_hit(int64_t row, Tick now) const {
    const auto* visit = std::ranges::find(visits_, row, &Visit::row);
    return visit != visits_.end() && (visit == visits_.begin() || visit->until > now);
  }

  void visit(int64_t row, Tick until) {
    Visit moved{row, until};
    for (Visit& place : visits_) {
      std::swap(place, moved);
      if (moved.row == row) return;
    }
  }

  bool has_open_row() const { return visits_[0].row >= 0; }
  Tick busy_until() const { return visits_[0].until; }

 private:
  struct Visit {
    int64_t row = -1;
    Tick until = 0;  // When the row's last burst leaves the bus.
  };
  std::array<Visit, 4> visits_;
};

}  // namespace hexlane

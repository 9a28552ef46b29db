#pragma once

#include <array>

#include "isa/machine/machine.h"

namespace hexlane {

// A 16-bit channel with 32 Gb behind it. Times are in nanoseconds and have JEDEC's names; docs/timing.md
// gives the source of each.
struct DramType {
  std::string_view name;
  double channel_gb_per_s;  // At the fastest grade.
  int64_t banks, bank_groups;
  double rp, rcd;            // Closing a row, and opening one.
  double ras, rtp, wr;       // Until a row may close: from its opening, from a read, and from a write's data.
  double rrd, faw;           // Between two openings, and for any four.
  double rl, wl;             // From a command to its data.
  double wtr_s, wtr_l;       // From a write's data to a read: in another bank group, and in the same.
  double rp_all, rfc, refi;  // Closing all banks, refreshing them, and from one refresh to the next.

  // For which no burst can start.
  constexpr double refresh_gap() const { return rp_all + rfc + rcd; }
};

// clang-format off
inline constexpr auto kDramTypes = std::to_array<DramType>({
  //          GB/s  banks groups  rp  rcd  ras  rtp  wr   rrd   faw  rl     wl     wtr_s wtr_l rp_all rfc  refi
  {"none",    12.8,   16,  1,     15, 15},
  {"lpddr4x", 8.534,  8,   1,     18, 18,  42,  7.5, 18,  10,   40,  18.75, 8.5,   10,   10,   21,    380, 3906},
  {"lpddr5",  12.8,   16,  4,     18, 18,  42,  7.5, 34,  5,    20,  23.75, 11.25, 6.25, 12,   21,    380, 3906},
  {"lpddr5x", 21.334, 16,  4,     18, 18,  42,  7.5, 34,  3.75, 15,  23.5,  11.25, 6.25, 12,   21,    380, 3906},
});
// clang-format on

inline const DramType& type_of(const Machine& machine) { return kDramTypes[machine.dram.type]; }
inline bool is_lpddr(const Machine& machine) { return machine.dram.type != 0; }

// The fraction of all time in which refresh lets data move.
inline double share_between_refreshes(const Machine& machine) {
  return is_lpddr(machine) ? 1 - type_of(machine).refresh_gap() / type_of(machine).refi : 1;
}

}  // namespace hexlane

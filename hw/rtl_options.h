#pragma once

#include <functional>
#include <set>
#include <string>

#include "hw/statistics.h"
#include "isa/machine/rtl_sources.h"

namespace hexlane {

struct RtlOptions {
  std::set<RtlBlock> blocks;  // Those that run as RTL; with none, the rest of this does not matter.
  RtlSources sources;
  std::string wave;  // An FST file, of the cycles from `wave_from` up to `wave_until`.
  Cycle wave_from = 0;
  Cycle wave_until = kNever;
  std::string coverage;      // A file for Verilator's line coverage.
  double back_pressure = 0;  // The chance that a grant or a ready is held back from the RTL.
  uint64_t seed = 0;         // For that.
  std::function<void(const std::string&)> report_building;
};

}  // namespace hexlane

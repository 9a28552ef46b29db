#pragma once

#include <algorithm>

#include "isa/program/program.h"

namespace hexlane::platform {

// A program's DRAM is one stretch of the platform's memory, from the data address on.
inline uint64_t data_offset(int64_t address) { return address - kDramBase; }

inline uint64_t data_bytes_of(const Program& program) {
  int64_t end = kDramBase;
  for (const DramRegion& region : program.regions) end = std::max(end, region.range().end);
  return data_offset(end);
}

}  // namespace hexlane::platform

#pragma once

#include "compiler_bridge/schedule/job/job.h"

namespace hexlane::schedule {

// For each of these layers, the DRAM bytes that no schedule could spare it: the constants and inputs of the
// graph that it is the first to read, and the outputs that it writes. Constants that stay in TCM between
// launches are left out. Layers outside `part` get 0.
std::vector<int64_t> least_dram_bytes(const Job& job, Interval part,
                                      const std::function<bool(graph::TensorId)>& is_kept);

}  // namespace hexlane::schedule

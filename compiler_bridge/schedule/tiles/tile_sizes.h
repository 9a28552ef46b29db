#pragma once

#include "compiler_bridge/schedule/tiles/pace.h"

namespace hexlane::schedule {

// Calls `visit` with the tile sizes that are worth trying, and how many tiles each makes, from the fewest up
// and until it returns false. The last is that of least_footprint(). More TCM lets more of them fit.
void for_each_tile_size(const TilingProblem& problem,
                        const std::function<bool(const Shape&, double tiles)>& visit);

}  // namespace hexlane::schedule

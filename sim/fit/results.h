#pragma once

#include "sim/fit/search.h"

namespace hexlane::sim::fit {

// What fit.json holds.
Json make_results(const Measurements& data, const Numbers& numbers, const Findings& found);

}  // namespace hexlane::sim::fit

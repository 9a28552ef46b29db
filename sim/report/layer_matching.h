#pragma once

#include "sim/report/saved_report.h"

namespace hexlane::sim {

// The layers of two runs that do the same work. One side is empty if the other has no counterpart.
using MatchedLayers = std::array<std::vector<const SavedLayer*>, 2>;

// Puts each layer in exactly one match. Those with the same name and source nodes pair off. Of the rest, all
// that share a name or a source node go together, so a fused layer meets the layers that it replaces.
std::vector<MatchedLayers> match_layers(const SavedReport& a, const SavedReport& b);

}  // namespace hexlane::sim

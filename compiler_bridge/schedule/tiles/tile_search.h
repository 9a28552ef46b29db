#pragma once

#include "compiler_bridge/schedule/tiles/pace.h"

namespace hexlane::schedule {

// What the search counts on, so that problems which differ only a little in their room are one.
std::vector<Interval> rounded_gaps(const TilingProblem& problem);

// Finds the tilings that are worth weighing for a layer. Equal problems are solved once.
class TileSearch {
 public:
  explicit TileSearch(Optimisations optimisations) : optimisations_(optimisations) {}

  // They differ in how soon they start, how early their rows come out and what they load. The gaps must hold
  // least_footprint().
  std::span<const PacedTiling> options(TilingProblem problem);

 private:
  Optimisations optimisations_;
  std::map<Shape, std::vector<PacedTiling>> known_;
};

}  // namespace hexlane::schedule

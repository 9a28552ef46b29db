#include "compiler_bridge/schedule/tiles/tile_sizes.h"

#include <bit>
#include <queue>
#include <set>

namespace hexlane::schedule {
namespace {

using Family = kernels::Axis::Family;

constexpr int64_t kEvenSplitsInAnOctave = 4;
constexpr int64_t kCopiesThatNeedNoCut = 8;
constexpr int64_t kMostEvenSplits = 64;

// The sizes of one family's axes; those of the others are whole.
struct FamilyCut {
  Shape size;
  double tiles;
};

// Even splits, and round multiples of the granule and of what fills the unit.
std::set<int64_t, std::greater<>> sizes_for(int64_t extent, int64_t granule, int64_t filling,
                                            int64_t workers) {
  std::set<int64_t, std::greater<>> sizes;
  const auto offer = [&](int64_t size) { sizes.insert(std::min(round_up(size, granule), extent)); };
  for (int64_t parts = 1; parts <= std::min(extent, kMostEvenSplits);
       parts += ceil_div(static_cast<int64_t>(std::bit_floor<uint64_t>(parts)), kEvenSplitsInAnOctave)) {
    offer(round_up(ceil_div(extent, parts), filling));
    if (parts <= kEvenSplitsInAnOctave) offer(ceil_div(extent, parts));
    if (std::has_single_bit<uint64_t>(parts) && workers > 1) offer(ceil_div(extent, parts * workers));
  }
  for (const int64_t unit : {granule, filling}) {
    for (int64_t size = unit; size < extent; size *= 2) {
      offer(size);
      offer(size + size / 2);
    }
  }
  return sizes;
}

// An axis is cut only once those before it are at their least.
std::vector<FamilyCut> cuts_of(const TilingProblem& problem, Family family) {
  const kernels::TiledKernel& kernel = problem.costs.kernel();
  const Machine& machine = problem.costs.machine();
  std::vector<FamilyCut> cuts{{problem.extents, 1}};
  for (size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    if (kernel.axes[axis].family != family) continue;
    const int64_t granule = kernel.axes[axis].granule;
    const bool is_innermost = axis + 1 == kernel.axes.size() || kernel.axes[axis + 1].family != family;
    const bool fills_array =
        kernel.worker == kernels::Worker::kMatrix && family != Family::kReduction && is_innermost;
    const int64_t side = family == Family::kRows ? machine.matrix.m : machine.matrix.n;
    const int64_t extent = problem.extents[axis];
    FamilyCut cut = cuts.back();
    const double outer_tiles = cut.tiles;
    for (const int64_t size :
         sizes_for(extent, granule, fills_array ? side : granule,
                   kernel.worker == kernels::Worker::kVector ? machine.vector.contexts : 1)) {
      cut.size[axis] = size;
      cut.tiles = outer_tiles * static_cast<double>(ceil_div(extent, size));
      if (size < extent) cuts.push_back(cut);
    }
  }
  return cuts;
}

// `size` has the first cut of the sums. With all the rows in a tile, cutting them makes the weights' runs
// long.
bool is_worth_cutting_sums(const TilingProblem& problem, Shape size, bool has_all_rows) {
  const kernels::TiledKernel& kernel = problem.costs.kernel();
  if (!kernel.cycles(size)) return !kernel.cycles(problem.extents);
  for (size_t axis = 0; axis < size.size(); ++axis) {
    if (kernel.axes[axis].family == Family::kReduction) size[axis] = problem.extents[axis];
  }
  int64_t bytes = 0;
  for (size_t at = 0; at < problem.homes.size(); ++at)
    bytes += problem.homes[at] == Home::kTcm ? 0 : kernel.operands[at].bytes_spanned(size);
  return has_all_rows || !kernel.cycles(size) || problem.gaps.empty() ||
         kCopiesThatNeedNoCut * bytes > problem.gaps[0].size();
}

}  // namespace

void for_each_tile_size(const TilingProblem& problem,
                        const std::function<bool(const Shape&, double tiles)>& visit) {
  const std::array families{cuts_of(problem, Family::kRows), cuts_of(problem, Family::kColumns),
                            cuts_of(problem, Family::kReduction)};
  using Choice = std::pair<double, std::array<size_t, 3>>;
  std::priority_queue<Choice, std::vector<Choice>, std::greater<>> waiting;
  waiting.push({1, {}});
  Shape size = problem.extents;
  while (!waiting.empty()) {
    const auto [tiles, index] = waiting.top();
    waiting.pop();
    for (size_t axis = 0; axis < size.size(); ++axis) {
      const auto family = static_cast<size_t>(problem.costs.kernel().axes[axis].family);
      size[axis] = families[family][index[family]].size[axis];
    }
    const bool is_possible = index[2] != 1 || is_worth_cutting_sums(problem, size, index[0] == 0);
    if (is_possible && !visit(size, tiles)) return;
    // Each choice follows from just one other: that with one less of its last family that is cut.
    for (size_t family = is_possible ? families.size() : 0; family-- > 0;) {
      auto next = index;
      if (++next[family] < families[family].size())
        waiting.emplace(tiles / families[family][index[family]].tiles * families[family][next[family]].tiles,
                        next);
      if (index[family] > 0) break;
    }
  }
}

}  // namespace hexlane::schedule

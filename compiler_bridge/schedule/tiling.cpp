#include "compiler_bridge/schedule/tiling.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "isa/support/error.h"

namespace hexlane::schedule {
namespace {

using kernels::Axis;
using kernels::Operand;
using kernels::TiledKernel;
using Family = Axis::Family;

constexpr double kTransferOverhead = 12;
constexpr double kTileOverhead = 60;  // Waits, signals and a pipeline that runs dry.
constexpr int64_t kMostEvenSplits = 4;
constexpr int64_t kMostSlots = 256;

// Sizes for one axis: the whole, a few even splits, and round numbers down to the granule.
std::set<int64_t, std::greater<>> sizes_for(const Axis& axis) {
  std::set<int64_t, std::greater<>> sizes;
  const auto offer = [&](int64_t size) { sizes.insert(std::min(round_up(size, axis.granule), axis.extent)); };
  for (int64_t parts = 1; parts <= kMostEvenSplits; ++parts) offer(ceil_div(axis.extent, parts));
  for (int64_t size = axis.granule; size < axis.extent; size *= 2) {
    offer(size);
    offer(size + size / 2);
  }
  return sizes;
}

// Every tile size worth trying. Within a family, an axis is cut only once those before it are at their least.
std::vector<Shape> candidate_sizes(const TiledKernel& kernel, const Shape& whole) {
  std::vector<Shape> candidates{whole};
  for (const Family family : {Family::kRows, Family::kColumns, Family::kReduction}) {
    for (size_t at = 0, before = candidates.size(); at < before; ++at) {
      Shape size = candidates[at];
      for (size_t axis = 0; axis < size.size(); ++axis) {
        if (kernel.axes[axis].family != family) continue;
        for (const int64_t smaller : sizes_for({family, whole[axis], kernel.axes[axis].granule})) {
          if (std::exchange(size[axis], smaller) != smaller) candidates.push_back(size);
        }
      }
    }
  }
  return candidates;
}

struct Footprint {
  int64_t bytes = 1;
  int64_t run_bytes = 1;  // Of each contiguous stretch in the whole operand.
  int64_t alignment = 0;  // Every stretch starts at a multiple of this.
};

Footprint footprint(const Operand& operand, const Shape& size) {
  Footprint result{operand.element_bytes, operand.element_bytes};
  for (const kernels::Dimension& dimension : operand.dimensions) {
    const int64_t span = dimension.span(size);
    const bool is_cut = span < dimension.extent;
    result.bytes *= span;
    result.alignment = is_cut ? std::gcd(span, dimension.extent) * operand.element_bytes
                              : result.alignment * dimension.extent;
    result.run_bytes = is_cut ? span * operand.element_bytes : result.run_bytes * dimension.extent;
  }
  return result;
}

std::vector<size_t> loop_order(const TiledKernel& kernel, Family outermost) {
  std::vector<size_t> order;
  for (const Family family :
       {outermost, outermost == Family::kRows ? Family::kColumns : Family::kRows, Family::kReduction}) {
    for (size_t axis = 0; axis < kernel.axes.size(); ++axis) {
      if (kernel.axes[axis].family == family) order.push_back(axis);
    }
  }
  return order;
}

bool depends_on(const Operand& operand, size_t axis) {
  return std::ranges::any_of(operand.dimensions, [&](const kernels::Dimension& dimension) {
    return std::ranges::count(dimension.terms, axis, &kernels::Dimension::Term::axis) > 0;
  });
}

// An operand is moved again whenever an axis that it depends on steps.
int64_t times_moved(const Operand& operand, const Tiling& tiling, const Shape& counts) {
  int64_t steps = 1;
  int64_t moves = 1;
  for (const size_t axis : tiling.loop_order) {
    steps *= counts[axis];
    if (counts[axis] > 1 && depends_on(operand, axis)) moves = steps;
  }
  return moves;
}

Shape tile_counts(const Shape& extents, const Shape& size) {
  Shape counts;
  for (size_t axis = 0; axis < size.size(); ++axis) counts.push_back(ceil_div(extents[axis], size[axis]));
  return counts;
}

class Search {
 public:
  explicit Search(const TilingProblem& problem)
      : problem_(problem), kernel_(problem.kernel), homes_(problem.homes), machine_(problem.machine) {}

  void consider(const Shape& size, int64_t workers, int64_t slots) {
    if (best_ && !problem_.searches) return;
    const auto one_tile = kernel_.cycles(size);
    if (!one_tile) return;
    const Shape counts = tile_counts(problem_.extents, size);
    const int64_t tiles = element_count(counts);
    const double rounds = static_cast<double>(ceil_div(tiles, workers)) / static_cast<double>(tiles);
    const double compute = (all_tiles_cycles(size, 0) + kTileOverhead * static_cast<double>(tiles)) * rounds;
    if (compute >= best_cost_) return;
    for (const Family outermost : {Family::kRows, Family::kColumns}) {
      Tiling tiling{size, loop_order(kernel_, outermost), workers};
      const Traffic traffic = stage(tiling, counts, slots);
      const auto [lateness, goes] = pace_of_rows(tiling, counts);
      // Little overlaps the first load and the last tile. Neighbouring layers gain from the bandwidth
      // that this one leaves, and from rows that it finishes early.
      const double cost = (slots > 1 ? std::max(compute, traffic.cycles) : compute + traffic.cycles) +
                          *one_tile / 2 + traffic.first_cycles + traffic.cycles / 3 + compute / 16 +
                          compute * lateness + std::min(compute, problem_.neighbours_cycles) / 2 / goes;
      if (cost >= best_cost_ || !problem_.fits(tiling.staging)) continue;
      best_cost_ = cost;
      tiling.spare_dram_cycles = compute - traffic.cycles;
      best_ = std::move(tiling);
    }
  }

  const std::optional<Tiling>& best() const { return best_; }

 private:
  struct Traffic {
    double cycles = 0;
    double first_cycles = 0;
  };

  // Counts the smaller tiles at the far edges as what they are.
  double all_tiles_cycles(Shape size, size_t axis) const {
    if (axis == size.size()) return kernel_.cycles(size).value_or(HUGE_VAL);
    const int64_t extent = problem_.extents[axis];
    const int64_t whole_tiles = extent / size[axis];
    const double sum = static_cast<double>(whole_tiles) * all_tiles_cycles(size, axis + 1);
    size[axis] = extent % size[axis];
    return size[axis] == 0 ? sum : sum + all_tiles_cycles(size, axis + 1);
  }

  // The share of the work that is done before rows come out whole, and in how many goes they do.
  std::pair<double, double> pace_of_rows(const Tiling& tiling, const Shape& counts) const {
    int64_t steps = 1;
    double lateness = 0;
    for (const size_t axis : tiling.loop_order) {
      const Family family = kernel_.axes[axis].family;
      if (counts[axis] > 1 && family == Family::kColumns) lateness = steps > 1 ? 1.0 / 24 : 1.0 / 8;
      if (counts[axis] > 1 && family != Family::kRows) break;
      steps *= counts[axis];
    }
    return {lateness, ceil_div(steps, tiling.workers)};
  }

  Traffic stage(Tiling& tiling, const Shape& counts, int64_t slots) const {
    Traffic traffic;
    tiling.staging.resize(homes_.size());
    for (size_t at = 0; at < homes_.size(); ++at) {
      if (homes_[at] == Home::kTcm) continue;
      const Footprint part = footprint(kernel_.operands[at], tiling.size);
      const int64_t moves = times_moved(kernel_.operands[at], tiling, counts);
      const int64_t on_the_bus = bytes_on_the_bus(kernel_.operands[at], tiling.size, machine_);
      const double cycles =
          std::max(static_cast<double>(on_the_bus * problem_.cores) / machine_.dram_bytes_per_cycle(),
                   kernels::move_cycles(part.bytes, part.run_bytes, machine_)) +
          kTransferOverhead;
      traffic.cycles += static_cast<double>(moves) * cycles;
      // A head start is never certain, and a large tile that counted on it in vain would cost dear.
      traffic.first_cycles +=
          homes_[at] == Home::kConstant ? std::max(cycles / 5, cycles - problem_.head_start) : cycles;
      tiling.staging[at] = {round_up(part.bytes, tcm_alignment(machine_)), std::min(slots, moves)};
    }
    return traffic;
  }

  const TilingProblem& problem_;
  const TiledKernel& kernel_;
  const std::vector<Home>& homes_;
  const Machine& machine_;
  double best_cost_ = HUGE_VAL;
  std::optional<Tiling> best_;
};

// A load that waits for a slot holds up all that follow, those of later layers too. So constants get as many
// slots as leave the same room again for the next layer.
void deepen_constants(const TilingProblem& problem, Tiling& tiling) {
  const Shape counts = tile_counts(problem.extents, tiling.size);
  for (size_t at = 0; at < problem.homes.size(); ++at) {
    if (problem.homes[at] != Home::kConstant) continue;
    int64_t parts = 1;
    for (size_t axis = 0; axis < tiling.size.size(); ++axis) {
      if (depends_on(problem.kernel.operands[at], axis)) parts *= counts[axis];
    }
    Staging& staging = tiling.staging[at];
    std::vector<Staging> trial = tiling.staging;
    // Not loading them again is worth the next layer's room.
    trial[at].slots = parts;
    const int64_t moves = times_moved(problem.kernel.operands[at], tiling, counts);
    if (parts <= kMostSlots && moves > parts && problem.fits(trial)) {
      staging = {staging.bytes, parts, true};
      continue;
    }
    for (int64_t slots = std::min(parts, kMostSlots); slots >= staging.slots; slots /= 2) {
      trial[at].slots = 2 * slots;
      if (slots > staging.slots && !problem.fits(trial)) continue;
      trial[at].slots = slots;
      if (problem.fits(trial)) staging = {staging.bytes, slots, slots == parts};
      break;
    }
  }
}

}  // namespace

int64_t bytes_on_the_bus(const Operand& operand, const Shape& size, const Machine& machine) {
  const Footprint part = footprint(operand, size);
  // On average, a stretch drags in this much of the bursts at its ends.
  const int64_t waste = machine.dram.burst_bytes - std::gcd(part.alignment, machine.dram.burst_bytes);
  return part.bytes + part.bytes / part.run_bytes * waste;
}

double estimate_cycles(const TiledKernel& kernel, const Shape& size, const Machine& machine) {
  Shape least = size;
  double pieces = 1;
  double independent_pieces = 1;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    least[axis] = std::min(size[axis], kernel.axes[axis].granule);
    const auto count = static_cast<double>(ceil_div(size[axis], least[axis]));
    pieces *= count;
    if (kernel.axes[axis].family != Family::kReduction) independent_pieces *= count;
  }
  const std::optional<double> at_once = kernel.cycles(size);
  const double cycles = at_once ? *at_once : pieces * kernel.cycles(least).value_or(0);
  if (kernel.worker != kernels::Worker::kVector) return cycles;
  return cycles / std::min(independent_pieces, static_cast<double>(machine.vector.contexts));
}

Tiling choose_tiling(const TilingProblem& problem) {
  const TiledKernel& kernel = problem.kernel;
  const Machine& machine = problem.machine;
  const std::vector<Shape> sizes = candidate_sizes(kernel, problem.extents);
  Search search(problem);
  // Each worker gets two slots, so that DMA fills one while it works on the other.
  for (int64_t workers = kernel.worker == kernels::Worker::kVector ? machine.vector.contexts : 1; workers > 0;
       workers /= 2) {
    for (const Shape& size : sizes) search.consider(size, workers, 2 * workers);
  }
  for (const Shape& size : sizes) search.consider(size, 1, 1);
  std::optional<Tiling> best = search.best();
  if (!best) throw std::logic_error("no tiling fits the room that was reserved for it");
  if (problem.prefetches) deepen_constants(problem, *best);
  return *best;
}

Tiles::Tiles(const kernels::Box& work, const Tiling& tiling)
    : work_(work), tiling_(tiling), counts_(tile_counts(work.size, tiling.size)) {}

kernels::Box Tiles::operator[](int64_t number) const {
  kernels::Box tile = work_;
  for (const size_t axis : std::views::reverse(tiling_.loop_order)) {
    const int64_t done = number % counts_[axis] * tiling_.size[axis];
    number /= counts_[axis];
    tile.start[axis] += done;
    tile.size[axis] = std::min(tiling_.size[axis], work_.size[axis] - done);
  }
  return tile;
}

int64_t Tiles::sharing(const Operand& operand) const {
  return count() / times_moved(operand, tiling_, counts_);
}

}  // namespace hexlane::schedule

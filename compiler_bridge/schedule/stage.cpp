#include "compiler_bridge/schedule/stage.h"

#include <set>
#include <utility>

#include "compiler_bridge/schedule/rows.h"

namespace hexlane::schedule {
namespace {

constexpr double kMostImbalance = 1.07;
constexpr int64_t kBoundariesInAStripe = 8;

// The stage is measured in this many units, and each stripe takes a whole number of them. The coarsest that
// shares evenly leaves the fewest layers with ragged edges.
int64_t choose_units(std::span<const Rows> layers, int64_t stripes) {
  int64_t best = 0;
  for (const Rows& rows : layers) {
    for (const int64_t units : rows.natural_parts()) {
      const auto padded = static_cast<double>(round_up(units, stripes));
      if (padded <= kMostImbalance * static_cast<double>(units) && (best == 0 || units < best)) best = units;
    }
  }
  return best == 0 || !fits_int32(best) ? stripes : best;
}

std::set<graph::TensorId> written_and_read(const Job& job, Interval layers) {
  std::set<graph::TensorId> written;
  for (int64_t layer = layers.begin; layer < layers.end; ++layer)
    written.insert(job.root_of(job.kernel(layer).operands.back()));
  std::set<graph::TensorId> both;
  for (int64_t layer = layers.begin; layer < layers.end; ++layer) {
    for (const kernels::Operand& input : job.kernel(layer).inputs()) {
      if (written.contains(job.root_of(input))) both.insert(job.root_of(input));
    }
  }
  return both;
}

// An input's window holds all that an element-wise result needs.
void overwrite_windows(const Job& job, Stage& stage) {
  for (int64_t layer = stage.layers.begin; layer < stage.layers.end; ++layer) {
    const graph::TensorId result = job.root_of(job.kernel(layer).operands.back());
    for (const graph::TensorId input : job.overwritable(layer)) {
      if (!stage.stripes[0].windows.contains(result) || !stage.stripes[0].windows.contains(input)) continue;
      const auto earlier = stage.overwrites.find(input);
      stage.overwrites[result] = earlier == stage.overwrites.end() ? input : earlier->second;
      for (Stripe& stripe : stage.stripes) stripe.windows[result] = stripe.windows[input];
      break;
    }
  }
}

}  // namespace

Stage whole_layer(const Job& job, int64_t layer) {
  const std::vector work{job.kernel(layer).all_work()};
  return {.layers = {layer, layer + 1}, .stripes = {{.shares = {{work, work}}}}};
}

std::vector<Stage> whole_layers(const Job& job) {
  std::vector<Stage> stages;
  stages.reserve(job.layers.size());
  for (int64_t layer = 0; layer < std::ssize(job.layers); ++layer) stages.push_back(whole_layer(job, layer));
  return stages;
}

// Each layer owns its fraction of the rows. Going backwards, it also does those that later layers need.
Stage cut_by_rows(const Job& job, Interval layers, int64_t stripes, int64_t cores) {
  std::vector<Rows> all_rows;
  all_rows.reserve(layers.size());
  for (int64_t layer = layers.begin; layer < layers.end; ++layer) all_rows.emplace_back(job.kernel(layer));
  const int64_t units = choose_units(all_rows, stripes);
  const int64_t step = ceil_div(units, stripes);
  const std::set<graph::TensorId> windowed = written_and_read(job, layers);

  Stage stage{layers, cores};
  for (int64_t unit = 0; unit < units; unit += step) {
    Stripe& stripe = stage.stripes.emplace_back(Stripe{unit / step * cores / ceil_div(units, step)});
    stripe.shares.resize(layers.size());
    std::map<graph::TensorId, Interval> needs;
    for (int64_t at = layers.size(); at-- > 0;) {
      const kernels::TiledKernel& kernel = job.kernel(layers.begin + at);
      const Rows& rows = all_rows[at];
      const int64_t slack = rows.count() / (stripes * kBoundariesInAStripe);
      const Interval owned{rows.boundary(unit, units, slack),
                           rows.boundary(std::min(unit + step, units), units, slack)};
      const View& result = job.views[kernel.operands.back().tensor];
      const Interval needed = hull(owned, rows.holding(result.from_root(needs[result.root])));
      Share& share = stripe.shares[at];
      share = {rows.work(windowed.contains(result.root) ? rows.rounded_out(needed) : owned),
               rows.work(owned)};
      for (const kernels::Operand& operand : kernel.operands) {
        const graph::TensorId root = job.root_of(operand);
        if (!windowed.contains(root)) continue;
        const Interval range = job.range_touched(operand, share.work);
        stripe.windows[root] = hull(stripe.windows[root], range);
        if (&operand != &kernel.operands.back()) needs[root] = hull(needs[root], range);
      }
    }
  }
  overwrite_windows(job, stage);
  return stage;
}

// Even parts, and rounder ones, which may suit DRAM's bursts better.
std::vector<ColumnCut> find_column_cuts(const kernels::TiledKernel& kernel, int64_t cores) {
  std::vector<ColumnCut> cuts;
  for (size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    const auto [family, extent, granule] = kernel.axes[axis];
    if (family != kernels::Axis::Family::kColumns) continue;
    const int64_t even = ceil_div(extent, cores);
    int64_t last_size = 0;
    for (int64_t multiple = granule; multiple < 2 * std::max(even, granule); multiple *= 2) {
      const int64_t size = round_up(even, multiple);
      if (std::exchange(last_size, size) != size && size < extent) cuts.push_back({axis, size});
    }
  }
  return cuts;
}

Stage cut_by_columns(const Job& job, int64_t layer, ColumnCut cut) {
  kernels::Box part = job.kernel(layer).all_work();
  const int64_t extent = part.size[cut.axis];
  Stage stage{{layer, layer + 1}, ceil_div(extent, cut.size)};
  for (int64_t core = 0; core < stage.cores; ++core) {
    part.start[cut.axis] = core * cut.size;
    part.size[cut.axis] = std::min(cut.size, extent - core * cut.size);
    stage.stripes.push_back({core, {{{part}, {part}}}});
  }
  return stage;
}

}  // namespace hexlane::schedule

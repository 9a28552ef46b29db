#include "compiler_bridge/schedule/scheduler.h"

#include <deque>

#include "compiler_bridge/schedule/core_tasks.h"
#include "isa/support/error.h"
#include "isa/support/interruption.h"

namespace hexlane::schedule {
namespace {

constexpr int64_t kMaxTiles = int64_t{1} << 24;

int64_t count_tiles(const Stage& stage, size_t layer_in_stage, const Tiling& tiling) {
  double tiles = 0;
  for (const Stripe& stripe : stage.stripes) {
    for (const kernels::Box& box : stripe.shares[layer_in_stage].work) {
      double in_box = 1;
      for (size_t axis = 0; axis < box.size.size(); ++axis)
        in_box *= static_cast<double>(ceil_div(box.size[axis], tiling.size[axis]));
      tiles += in_box;
    }
  }
  if (tiles > kMaxTiles)
    refuse("the machine is too small: it would take {} tiles, and the limit is {}", tiles, kMaxTiles);
  return static_cast<int64_t>(tiles);
}

// The size of a box that would hold any of a layer's in the stage.
Shape greatest_extents(const Stage& stage, size_t layer_in_stage) {
  Shape extents;
  for (const Stripe& stripe : stage.stripes) {
    for (const kernels::Box& box : stripe.shares[layer_in_stage].work) {
      extents.resize(box.size.size());
      for (size_t axis = 0; axis < extents.size(); ++axis)
        extents[axis] = std::max(extents[axis], box.size[axis]);
    }
  }
  return extents;
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Scheduler {
 public:
  Scheduler(const Job& job, const MemoryPlan& memory, int64_t cores, Outlook outlook)
      : job_(job),
        memory_(memory),
        outlook_(outlook),
        staging_(memory),
        pools_{SubroutinePool(job), DescriptorPool(next_region_address(memory.regions))},
        tilings_(job.layers.size()) {
    for (int64_t core = 0; core < cores; ++core) cores_.emplace_back(job, memory, core, pools_);
  }

  void add(const Stage& stage) {
    const bool follows_barrier = cores_.size() > 1 && synchronise_before(stage);
    std::vector<TiledLayer> layers;
    layers.reserve(stage.layers.size());
    for (int64_t layer = stage.layers.begin; layer < stage.layers.end; ++layer)
      layers.push_back(at_place(job_.layers[layer].node.describe(), [&] { return tile(stage, layer); }));
    int64_t last_core = -1;
    for (const Stripe& stripe : stage.stripes) {
      const bool is_first = std::exchange(last_core, stripe.core) != stripe.core;
      for (const TiledLayer& layer : layers) {
        Interruptible::poll();
        at_place(job_.layers[layer.number].node.describe(), [&] {
          cores_[stripe.core].add_share(layer, stage, stripe,
                                        is_first && (follows_barrier || stage.cores > 1));
        });
      }
    }
  }

  Schedule finish() {
    Schedule schedule{.subroutines = pools_.subroutines.take(),
                      .regions = memory_.regions,
                      .taps = std::move(pools_.taps),
                      .tilings = std::move(tilings_)};
    std::vector<CorePlan> plans;
    for (CoreTasks& core : cores_) {
      schedule.streams.push_back(core.take_streams());
      plans.push_back(core.take_plan());
    }
    schedule.forecast_cycles = forecast_cycles(plans, job_.machine);
    schedule.regions.push_back(pools_.descriptors.region());
    return schedule;
  }

 private:
  struct DramUse {
    Interval range;
    bool writes;
    bool is_shared;  // Or else core 0's alone.
  };

  // Cores only meet in DRAM, and a barrier is only needed where a stage conflicts there with an earlier one.
  bool synchronise_before(const Stage& stage) {
    std::vector<DramUse> uses;
    for (int64_t layer = stage.layers.begin; layer < stage.layers.end; ++layer) {
      const std::vector<kernels::Operand>& operands = job_.kernel(layer).operands;
      for (const kernels::Operand& operand : operands) {
        if (job_.usage[job_.root_of(operand)].writes.size() == 0) continue;
        for (const Interval range : memory_.dram_of(job_.root_of(operand), stage))
          uses.push_back({range, &operand == &operands.back(), stage.cores > 1});
      }
    }
    const bool conflicts = std::ranges::any_of(uses, [&](const DramUse& use) {
      return std::ranges::any_of(since_barrier_, [&](const DramUse& earlier) {
        return (use.writes || earlier.writes) && (use.is_shared || earlier.is_shared) &&
               use.range.overlaps(earlier.range);
      });
    });
    if (conflicts) {
      for (CoreTasks& core : cores_) core.add_barrier(static_cast<int>(stage.layers.begin));
      since_barrier_.clear();
    }
    since_barrier_.insert(since_barrier_.end(), uses.begin(), uses.end());
    return conflicts;
  }

  double neighbours_cycles(const Stage& stage, int64_t layer) const {
    const Interval near = stage.is_cut() ? stage.layers : Interval{0, std::ssize(job_.layers)};
    double cycles = 0;
    for (const int64_t other : {layer - 1, layer + 1}) {
      if (other < near.begin || other >= near.end || job_.kernel(other).worker == job_.kernel(layer).worker)
        continue;
      cycles += estimate_cycles(job_.kernel(other), job_.kernel(other).all_work().size, job_.machine);
    }
    return cycles / static_cast<double>(stage.stripes.size());
  }

  // All stripes share one tiling and the same slots, so that their code can be one loop.
  TiledLayer tile(const Stage& stage, int64_t layer) {
    const kernels::TiledKernel& kernel = job_.kernel(layer);
    const std::vector<Interval> gaps = memory_.free_tcm({layer, layer + 1});
    TilingProblem problem{.kernel = kernel,
                          .extents = greatest_extents(stage, layer - stage.layers.begin),
                          .machine = job_.machine,
                          .cores = stage.cores,
                          .searches = job_.optimisations.has(Optimisation::kTileSearch),
                          .prefetches = job_.optimisations.has(Optimisation::kPrefetch),
                          .head_start = outlook_ == Outlook::kHopeful ? head_start_ : 0,
                          .neighbours_cycles = neighbours_cycles(stage, layer),
                          .fits = [&](const auto& staging) { return slots_fit(staging, gaps); }};
    for (const kernels::Operand& operand : kernel.operands) {
      const graph::TensorId root = job_.root_of(operand);
      const bool is_staged = memory_.locate(root, stage, stage.stripes[0]).is_in_dram && !operand.stays_home;
      const Home in_dram = job_.is_constant(root) ? Home::kConstant : Home::kDram;
      problem.homes.push_back(is_staged ? in_dram : Home::kTcm);
    }
    TiledLayer tiled{static_cast<int>(layer), choose_tiling(problem)};
    // Prefetching can run no further ahead than there is room.
    const double room =
        static_cast<double>(job_.machine.tcm_bytes()) / 4 / job_.machine.dram_bytes_per_cycle();
    head_start_ = std::clamp(head_start_ + tiled.tiling.spare_dram_cycles, 0.0, room);
    tilings_[layer] = describe(stage, tiled, problem.homes.back());
    tiled.slots = staging_.allocate(layer, stage, tiled.tiling.staging);
    return tiled;
  }

  std::string describe(const Stage& stage, const TiledLayer& layer, Home result) const {
    const kernels::TiledKernel& kernel = job_.kernel(layer.number);
    std::string workers = kernel.worker == kernels::Worker::kMatrix ? "the matrix unit" : "DMA";
    if (kernel.worker == kernels::Worker::kVector) workers = count_of(layer.tiling.workers, "context");
    std::string text =
        fmt::format("{} {} of {} on {}, into {}",
                    count_of(count_tiles(stage, layer.number - stage.layers.begin, layer.tiling), "tile"),
                    to_string(layer.tiling.size), to_string(kernel.all_work().size), workers,
                    result == Home::kTcm ? "TCM" : "DRAM");
    if (!stage.is_cut()) return text;
    return fmt::format("{}; layer {} of {} in {} on {}", text, layer.number - stage.layers.begin + 1,
                       stage.layers.size(), count_of(std::ssize(stage.stripes), "stripe"),
                       count_of(stage.cores, "core"));
  }

  const Job& job_;
  const MemoryPlan& memory_;
  Outlook outlook_;
  StagingAllocator staging_;
  Pools pools_;
  std::deque<CoreTasks> cores_;
  std::vector<DramUse> since_barrier_;
  std::vector<std::string> tilings_;
  double head_start_ = 0;
};

}  // namespace

Schedule make_schedule(const Job& job, std::span<const Stage> stages, const MemoryPlan& memory, Interval part,
                       Outlook outlook) {
  int64_t cores = 1;
  for (const Stage& stage : stages) cores = std::max(cores, stage.cores);
  Scheduler scheduler(job, memory, cores, outlook);
  for (const Stage& stage : stages) {
    if (part.contains(stage.layers)) scheduler.add(stage);
  }
  return scheduler.finish();
}

}  // namespace hexlane::schedule

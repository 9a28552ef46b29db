#include "compiler_bridge/schedule/scheduler.h"

#include <deque>

#include "compiler_bridge/schedule/descriptor_pool.h"
#include "compiler_bridge/schedule/staging_allocator.h"
#include "compiler_bridge/schedule/task_graph.h"
#include "compiler_bridge/schedule/tile_steps.h"
#include "isa/support/error.h"

namespace hexlane::schedule {
namespace {

using kernels::Box;
using kernels::Operand;
using kernels::Placed;
using kernels::TiledKernel;

// Loads have an engine to themselves, so that they never queue behind a store that waits for its data.
constexpr int kLoadEngine = 0;
constexpr int kStoreEngine = 1;
constexpr int64_t kMaxTiles = int64_t{1} << 24;

// The part `box` of a dense operand that starts at `base`.
Placed within(const Operand& operand, const Box& box, int64_t base) {
  Placed placed{
      {Shape(box.start.size()), box.size}, base, dense_strides(operand.shape(), operand.element_bytes)};
  return {box, placed.address_of(box.start), placed.strides, operand.element_bytes};
}

Transfer copy_between(const Placed& from, const Placed& to) {
  Transfer transfer{from.address, to.address, from.element_bytes};
  for (size_t axis = from.strides.size(); axis-- > 0;)
    transfer.axes.push_back({from.box.size[axis], from.strides[axis], to.strides[axis]});
  transfer.simplify();
  return transfer;
}

std::string describe_workers(const TiledKernel& kernel, const Tiling& tiling) {
  if (kernel.worker == kernels::Worker::kVector) return fmt::format("{} contexts", tiling.workers);
  return kernel.worker == kernels::Worker::kMatrix ? "the matrix unit" : "DMA";
}

class Scheduler {
 public:
  Scheduler(const graph::Graph& graph, std::span<const LayerPlan> layers, const Machine& machine)
      : layers_(layers),
        machine_(machine),
        memory_(graph, layers, machine),
        staging_(memory_),
        descriptors_(next_region_address(memory_.regions)),
        tasks_(machine),
        tile_steps_(machine, schedule_.subroutines, descriptors_) {}

  Schedule run(Interval part) {
    for (layer_ = static_cast<int>(part.begin); layer_ < part.end; ++layer_) {
      const LayerPlan& plan = layers_[layer_];
      const int64_t result = memory_.address(plan.node->output());
      schedule_.text +=
          fmt::format("{} -> {} {:#x}", plan.node->name, result < kDramBase ? "TCM" : "DRAM", result);
      at_place(plan.node->describe(), [&] { add_tiles(*plan.kernel); });
    }
    schedule_.streams = tasks_.take_streams();
    schedule_.regions = std::move(memory_.regions);
    schedule_.regions.push_back(descriptors_.region());
    return std::move(schedule_);
  }

 private:
  // The slots of one operand, and the part of it that is in the latest.
  struct Ring {
    std::vector<int64_t> slots;
    size_t filled = 0;
    Placed latest;
  };

  void add_transfer(int engine, const Transfer& transfer, bool source_can_change) {
    tasks_.add(tasks_.engine(engine), {layer_, source_can_change ? transfer.sources() : std::vector<Region>{},
                                       transfer.destinations(), descriptors_.steps_for(transfer, layer_)});
  }

  bool is_in_dram(const Operand& operand) const { return memory_.address(operand.tensor) >= kDramBase; }

  int worker_for(const TiledKernel& kernel, int64_t turn) const {
    if (kernel.worker == kernels::Worker::kVector) return TaskGraph::context(turn);
    if (kernel.worker == kernels::Worker::kMatrix) return tasks_.matrix();
    const bool loads = std::ranges::any_of(
        kernel.operands, [&](const Operand& operand) { return operand.stays_home && is_in_dram(operand); });
    return tasks_.engine(loads ? kLoadEngine : kStoreEngine);
  }

  Tiling tile(const TiledKernel& kernel) {
    std::vector<Home> homes;
    for (const Operand& operand : kernel.operands) {
      const Home in_dram = memory_.is_constant(operand.tensor) ? Home::kConstant : Home::kDram;
      homes.push_back(is_in_dram(operand) && !operand.stays_home ? in_dram : Home::kTcm);
    }
    const std::vector<Interval> gaps = memory_.free_tcm(layer_, 0);
    Tiling tiling =
        choose_tiling(kernel, homes, machine_, [&](const auto& staging) { return slots_fit(staging, gaps); });
    Shape extents;
    double tiles = 1;
    for (const kernels::Axis& axis : kernel.axes) {
      tiles *= static_cast<double>(ceil_div(axis.extent, tiling.size[extents.size()]));
      extents.push_back(axis.extent);
    }
    if (tiles > kMaxTiles)
      refuse("the machine is too small: it would take {} tiles, and the limit is {}", tiles, kMaxTiles);
    schedule_.text += fmt::format(", {} tiles {} of {} on {}\n", tiles, to_string(tiling.size),
                                  to_string(extents), describe_workers(kernel, tiling));
    return tiling;
  }

  // Finds room for an operand's part of a tile, and loads it there if it is an input in DRAM.
  Placed stage(const Operand& operand, const Box& tile, Ring& ring, bool is_input) {
    Placed home = within(operand, kernels::part_touched(operand, tile), memory_.address(operand.tensor));
    if (ring.slots.empty() || home.box.is_empty()) return home;
    if (ring.filled > 0 && ring.latest.box == home.box) return ring.latest;
    ring.latest = {home.box, ring.slots[ring.filled++ % ring.slots.size()],
                   dense_strides(home.box.size, operand.element_bytes), operand.element_bytes};
    if (is_input)
      add_transfer(kLoadEngine, copy_between(home, ring.latest), !memory_.is_constant(operand.tensor));
    return ring.latest;
  }

  void add_tiles(const TiledKernel& kernel) {
    const Tiling tiling = tile(kernel);
    std::vector<Ring> rings;
    for (std::vector<int64_t>& slots : staging_.allocate(layer_, tiling.staging))
      rings.push_back({std::move(slots)});
    const Operand& result = kernel.operands.back();
    // A store is put off until the loads of later tiles are on their way, for when they share a queue.
    std::deque<Transfer> stores;
    const auto flush_stores = [&](size_t keep) {
      for (; stores.size() > keep; stores.pop_front()) add_transfer(kStoreEngine, stores.front(), true);
    };
    tile_steps_.begin_layer(layer_);
    int64_t number = 0;
    for_each_tile(kernel, tiling, [&](const Box& tile) {
      const bool completes = kernel.ends_reduction(tile);
      Task task{layer_};
      std::vector<Placed> placed;
      for (const Operand& operand : kernel.operands) {
        const Placed& part =
            placed.emplace_back(stage(operand, tile, rings[placed.size()], &operand != &result));
        if (part.box.is_empty() || (operand.only_at_end && !completes)) continue;
        if (operand.stays_home && is_in_dram(operand)) {
          // Listing every row of a large table for each tile would be slow.
          const Interval range = copy_between(part, part).source_extent();
          task.reads.push_back({range.begin, range.size()});
          continue;
        }
        std::ranges::copy(copy_between(part, part).sources(),
                          std::back_inserter(&operand == &result ? task.writes : task.reads));
      }
      flush_stores(std::min<size_t>(tiling.workers, std::max<size_t>(rings.back().slots.size(), 1)) - 1);
      kernel.emit(tile, placed, tile_steps_);
      task.steps = tile_steps_.take();
      const int worker = worker_for(kernel, number++ % tiling.workers);
      const int64_t count = tasks_.add(worker, std::move(task));
      if (!completes) return;
      const Placed& made = placed.back();
      schedule_.taps.push_back({layer_, 0, worker, count, copy_between(made, within(result, made.box, 0))});
      if (!rings.back().slots.empty())
        stores.push_back(copy_between(made, within(result, made.box, memory_.address(result.tensor))));
    });
    flush_stores(0);
  }

  std::span<const LayerPlan> layers_;
  const Machine& machine_;
  Schedule schedule_;
  MemoryPlan memory_;
  StagingAllocator staging_;
  DescriptorPool descriptors_;
  TaskGraph tasks_;
  TileSteps tile_steps_;
  int layer_ = 0;
};

}  // namespace

Schedule make_schedule(const graph::Graph& graph, std::span<const LayerPlan> layers, Interval part,
                       const Machine& machine) {
  return Scheduler(graph, layers, machine).run(part);
}

}  // namespace hexlane::schedule

#include "compiler_bridge/schedule/core_tasks.h"

#include <deque>
#include <utility>

namespace hexlane::schedule {
namespace {

using kernels::Box;
using kernels::Operand;
using kernels::Placed;

// Loads have an engine to themselves, so that they never queue behind a store that waits for its data.
constexpr int kLoadEngine = 0;
constexpr int kStoreEngine = 1;
constexpr int64_t kLeastSliceBytes = 4096;

Transfer copy_between(const Placed& from, const Placed& to) {
  Transfer transfer{from.address, to.address, from.element_bytes};
  for (size_t axis = from.strides.size(); axis-- > 0;)
    transfer.axes.push_back({from.box.size[axis], from.strides[axis], to.strides[axis]});
  transfer.simplify();
  return transfer;
}

Effort effort_of(const Transfer& transfer, const Machine& machine) {
  const int64_t bytes = transfer.total_bytes();
  const int64_t on_the_bus =
      bytes / transfer.run_bytes * round_up(transfer.run_bytes, machine.dram.burst_bytes);
  return {kernels::move_cycles(bytes, transfer.run_bytes, machine), static_cast<double>(on_the_bus)};
}

Placed narrowed(const Placed& whole, const Box& part) {
  return {part, whole.address_of(part.start), whole.strides, whole.element_bytes};
}

Box intersection(Box a, const Box& b) {
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    const int64_t end = std::min(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]);
    a.start[axis] = std::max(a.start[axis], b.start[axis]);
    a.size[axis] = std::max<int64_t>(0, end - a.start[axis]);
  }
  return a;
}

}  // namespace

class CoreTasks::ShareTasks {
 public:
  ShareTasks(CoreTasks& core, const TiledLayer& layer, const Stage& stage, const Stripe& stripe,
             bool inputs_are_late)
      : core_(core),
        job_(core.job_),
        layer_(layer),
        kernel_(job_.kernel(layer.number)),
        share_(stripe.shares[layer.number - stage.layers.begin]),
        input_engine_(inputs_are_late ? kStoreEngine : kLoadEngine) {
    for (const Operand& operand : kernel_.operands)
      rings_.push_back({core.memory_.locate(job_.root_of(operand), stage, stripe)});
  }

  void add() {
    for (const Box& work : share_.work) {
      const Tiles tiles(work, layer_.tiling);
      for (int64_t number = 0; number < tiles.count(); ++number) {
        add_tile(tiles[number]);
        for (size_t input = 0; input + 1 < rings_.size(); ++input) load_ahead(input, tiles, number);
      }
    }
    flush_stores(0);
  }

 private:
  // One operand: how many of its slots have been filled, and the part of it that is in the latest.
  struct Ring {
    Location location;
    size_t filled = 0;
    Placed latest;
    bool next_is_loaded = false;
    std::map<std::pair<Shape, Shape>, Placed> held;
  };

  bool is_constant(const Operand& operand) const { return job_.is_constant(job_.root_of(operand)); }

  Placed place(const Operand& operand, const Box& part, int64_t base) const {
    return job_.views[operand.tensor].place(operand, part, base);
  }

  Task task_for(const Transfer& transfer) const {
    return {layer_.number,
            transfer.sources(),
            transfer.destinations(),
            core_.pools_.descriptors.steps_for(transfer, layer_.number),
            false,
            effort_of(transfer, job_.machine)};
  }

  void load_constant(const Transfer& transfer, bool is_kept) {
    Task task{layer_.number,
              {},
              transfer.destinations(),
              core_.pools_.descriptors.steps_for(transfer, layer_.number),
              !job_.optimisations.has(Optimisation::kPrefetch),
              is_kept ? Effort{} : effort_of(transfer, job_.machine)};
    for (Step& step : task.steps) step.is_first_time_only = is_kept;
    core_.tasks_.add(core_.tasks_.engine(kLoadEngine), std::move(task));
  }

  // Finds room for an operand's part of a tile, and loads it there if it is an input in DRAM.
  Placed stage(size_t index, const Box& tile) {
    const Operand& operand = kernel_.operands[index];
    const Shape& slots = layer_.slots[index];
    Ring& ring = rings_[index];
    const Box part = kernels::part_touched(operand, tile);
    if (ring.filled > 0 && ring.latest.box == part) return ring.latest;
    Placed own = place(operand, part, ring.location.base);
    if (part.is_empty()) return own;
    if (ring.location.home && is_constant(operand) &&
        core_.loaded_.insert({layer_.number, index, part.start, part.size}).second)
      load_constant(copy_between(place(operand, part, *ring.location.home), own), ring.location.is_kept);
    if (slots.empty()) return own;
    if (const auto held = ring.held.find({part.start, part.size}); held != ring.held.end())
      return ring.latest = held->second;
    // Stripes with ragged edges can have more parts than were counted.
    if (ring.filled == slots.size()) ring.held.clear();
    ring.latest = in_next_slot(index, part);
    if (layer_.tiling.staging[index].holds_all && ring.filled < slots.size())
      ring.held[{part.start, part.size}] = ring.latest;
    ++ring.filled;
    if (index + 1 < rings_.size() && !std::exchange(ring.next_is_loaded, false))
      load(operand, copy_between(own, ring.latest));
    return ring.latest;
  }

  Placed in_next_slot(size_t index, const Box& part) const {
    const Shape& slots = layer_.slots[index];
    const int64_t element_bytes = kernel_.operands[index].element_bytes;
    return {part, slots[rings_[index].filled % slots.size()], dense_strides(part.size, element_bytes),
            element_bytes};
  }

  void load(const Operand& operand, const Transfer& transfer) {
    if (is_constant(operand)) {
      load_constant(transfer, false);
    } else {
      core_.tasks_.add(core_.tasks_.engine(input_engine_), task_for(transfer));
    }
  }

  // A part that serves many tiles is large. Loaded at once it would hold up their own loads, and loaded last
  // it would hold up the next tile, so a slice of the next part follows each tile.
  void load_ahead(size_t index, const Tiles& tiles, int64_t number) {
    const Operand& operand = kernel_.operands[index];
    if (layer_.slots[index].size() < 2 || layer_.tiling.staging[index].holds_all) return;
    const int64_t sharing = tiles.sharing(operand);
    const int64_t turn = number % sharing;
    if (sharing == 1 || number - turn + sharing == tiles.count()) return;
    Ring& ring = rings_[index];
    Box slice = kernels::part_touched(operand, tiles[number - turn + sharing]);
    if (slice.is_empty() || ring.filled == 0 || slice == ring.latest.box) return;
    const Placed slot = in_next_slot(index, slice);
    const int64_t slices =
        std::clamp<int64_t>(element_count(slice.size) * operand.element_bytes / kLeastSliceBytes, 1, sharing);
    size_t axis = 0;
    while (axis + 1 < slice.size.size() && slice.size[axis] == 1) ++axis;
    const int64_t step = ceil_div(slice.size[axis], slices);
    slice.start[axis] += turn * step;
    slice.size[axis] = std::min(step, slice.size[axis] - turn * step);
    if (slice.size[axis] <= 0) return;
    load(operand, copy_between(place(operand, slice, ring.location.base), narrowed(slot, slice)));
    ring.next_is_loaded = true;
  }

  int next_worker() {
    if (kernel_.worker == kernels::Worker::kVector)
      return TaskGraph::context(turn_++ % layer_.tiling.workers);
    if (kernel_.worker == kernels::Worker::kMatrix) return core_.tasks_.matrix();
    for (size_t at = 0; at < rings_.size(); ++at) {
      if (kernel_.operands[at].stays_home && rings_[at].location.is_in_dram)
        return core_.tasks_.engine(input_engine_);
    }
    return core_.tasks_.engine(kStoreEngine);
  }

  double tile_cycles(const Shape& size) {
    const auto [known, is_new] = tile_cycles_.try_emplace(size);
    if (is_new) known->second = kernel_.cycles(size).value_or(0);
    return known->second;
  }

  void add_tile(const Box& tile) {
    std::vector<Placed> placed(rings_.size());
    // Constants go first, since nothing but room can hold them up.
    for (const bool takes_constants : {true, false}) {
      for (size_t at = 0; at < placed.size(); ++at) {
        if (is_constant(kernel_.operands[at]) == takes_constants) placed[at] = stage(at, tile);
      }
    }
    const bool completes = kernel_.ends_reduction(tile);
    Task task{.layer = layer_.number,
              .waits_for_fence = !job_.optimisations.has(Optimisation::kOverlap),
              .effort = {tile_cycles(tile.size)}};
    for (size_t at = 0; at < placed.size(); ++at) {
      const Operand& operand = kernel_.operands[at];
      if (placed[at].box.is_empty() || (operand.only_at_end && !completes)) continue;
      const Transfer bytes = copy_between(placed[at], placed[at]);
      if (operand.stays_home && rings_[at].location.is_in_dram) {
        // Listing every row of a large table for each tile would be slow.
        const Interval range = bytes.source_extent();
        task.reads.push_back({range.begin, range.size()});
        task.effort.dram_bytes += static_cast<double>(std::min(
            bytes.total_bytes(), element_count(placed.back().box.size) * placed.back().element_bytes));
      } else {
        std::ranges::copy(bytes.sources(),
                          std::back_inserter(at + 1 == placed.size() ? task.writes : task.reads));
      }
    }
    const size_t result_slots = layer_.slots.back().size();
    flush_stores(std::clamp<size_t>(result_slots == 0 ? SIZE_MAX : result_slots, 1, layer_.tiling.workers) -
                 1);
    kernel_.emit(tile, placed, core_.tile_steps_);
    task.steps = core_.tile_steps_.take();
    const int worker = next_worker();
    const int64_t count = core_.tasks_.add(worker, std::move(task));
    if (!completes) return;
    const Placed& made = placed.back();
    const Operand& result = kernel_.operands.back();
    core_.pools_.taps.push_back(
        {layer_.number, core_.core_, worker, count, copy_between(made, View{}.place(result, made.box, 0))});
    queue_stores(made);
  }

  // A store is put off until the loads of later tiles are on their way, for when they share a queue.
  void queue_stores(const Placed& made) {
    const Operand& result = kernel_.operands.back();
    const Location& location = rings_.back().location;
    std::vector<Transfer> stores;
    if (location.is_in_dram) stores.push_back(copy_between(made, place(result, made.box, location.base)));
    for (size_t at = 0; location.home && at < share_.owned.size(); ++at) {
      const Box part = intersection(kernels::part_touched(result, share_.owned[at]), made.box);
      if (part.is_empty()) continue;
      stores.push_back(copy_between(narrowed(made, part), place(result, part, *location.home)));
    }
    stores_.push_back(std::move(stores));
  }

  void flush_stores(size_t tiles_to_keep) {
    for (; stores_.size() > tiles_to_keep; stores_.pop_front()) {
      for (const Transfer& store : stores_.front())
        core_.tasks_.add(core_.tasks_.engine(kStoreEngine), task_for(store));
    }
  }

  CoreTasks& core_;
  const Job& job_;
  const TiledLayer& layer_;
  const kernels::TiledKernel& kernel_;
  const Share& share_;
  int input_engine_;
  std::vector<Ring> rings_;
  std::deque<std::vector<Transfer>> stores_;  // Of each finished tile.
  std::map<Shape, double> tile_cycles_;
  int64_t turn_ = 0;
};

CoreTasks::CoreTasks(const Job& job, const MemoryPlan& memory, int64_t core, Pools& pools)
    : job_(job),
      memory_(memory),
      core_(core),
      pools_(pools),
      tasks_(job.machine),
      tile_steps_(pools.subroutines, pools.descriptors) {}

void CoreTasks::add_share(const TiledLayer& layer, const Stage& stage, const Stripe& stripe,
                          bool inputs_are_late) {
  tasks_.set_fence();
  tile_steps_.begin_layer(layer.number);
  ShareTasks(*this, layer, stage, stripe, inputs_are_late).add();
}

// A context has nothing else to do just then, and the threads that feed the queues can go on.
void CoreTasks::add_barrier(int layer) {
  Task task{.layer = layer,
            .steps = {{Op::kBarrier, layer}},
            .effort = {static_cast<double>(job_.machine.sync.barrier_latency), 0, true}};
  for (const DramRegion& region : memory_.regions) {
    if (region.is_writable()) task.writes.push_back({region.address, region.bytes});
  }
  tasks_.add(TaskGraph::context(0), std::move(task));
}

}  // namespace hexlane::schedule

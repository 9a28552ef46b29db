#include "compiler_bridge/schedule/stage_costs.h"

#include <cmath>
#include <utility>

#include "compiler_bridge/schedule/tiling.h"

namespace hexlane::schedule {
namespace {

constexpr double kShareOverhead = 100;  // Units that run dry at each layer of each stripe.
constexpr double kWindowSlack = 1.15;   // For stripes of uneven size, and gaps between buffers.
constexpr double kMostRepeatedWork = 2;
// A cut stage must promise this much more, so that an error in the estimates does not make a run slower.
constexpr double kStripesHandicap = 1.03;
constexpr double kHandicapOfADoubling = 0.06;

// DMA takes only what it needs of an operand that stays at home.
double bytes_moved(const kernels::TiledKernel& kernel, const kernels::Operand& operand,
                   const kernels::Box& work, const Machine& machine) {
  if (kernels::part_touched(operand, work).is_empty()) return 0;
  const int64_t bytes = bytes_on_the_bus(operand, work.size, machine);
  return static_cast<double>(
      operand.stays_home ? std::min(bytes, bytes_on_the_bus(kernel.operands.back(), work.size, machine))
                         : bytes);
}

// The more cores there are, the longer the slowest takes, and the deeper DRAM's queues.
double handicap(int64_t cores) {
  return kStripesHandicap + kHandicapOfADoubling * std::log2(static_cast<double>(cores));
}

}  // namespace

// A stage to which layers are added at the front. Figures are for one stripe.
class StageCosts::GrowingStage {
 public:
  GrowingStage(StageCosts& costs, int64_t end, int64_t stripes, int64_t cores)
      : costs_(costs), job_(costs.job_), begin_(end), end_(end), stripes_(stripes), cores_(cores) {}

  void add_layer() {
    const kernels::TiledKernel& kernel = job_.kernel(--begin_);
    const Probe& probe = costs_.probe(begin_, stripes_);
    const graph::TensorId result = job_.root_of(kernel.operands.back());
    Root& made = roots_[result];
    const Reach halo = made.reach;
    const double growth =
        std::clamp(own_fraction() + halo.before + halo.after, probe.fraction, 1.0) / probe.fraction;
    Layer& layer = layers_.emplace_back(Layer{probe.cycles * growth + kShareOverhead});
    done_cycles_ += probe.cycles * growth;
    useful_cycles_ += probe.cycles;
    const Usage& usage = job_.usage[result];
    if ((usage.is_fixed || usage.life.end > end_) && crosses_in_dram(result))
      layer.streamed += probe.bytes.back();
    made.is_written = true;
    give_window(result, made, !job_.overwritable(begin_).empty());

    for (size_t at = 0; at + 1 < kernel.operands.size(); ++at) {
      const graph::TensorId id = job_.root_of(kernel.operands[at]);
      const auto all_bytes = static_cast<double>(job_.bytes_of(id));
      const double bytes = std::min(all_bytes, probe.bytes[at] * growth);
      if (job_.is_constant(id)) {
        (probe.bytes[at] >= all_bytes ? layer.holdable : layer.streamed) += bytes;
        continue;
      }
      Root& root = roots_[id];
      root.reach = {std::max(root.reach.before, halo.before + probe.reaches[at].before),
                    std::max(root.reach.after, halo.after + probe.reaches[at].after)};
      root.loads.emplace_back(layers_.size() - 1, crosses_in_dram(id) ? bytes : 0);
      layer.streamed += root.loads.back().second;
      give_window(id, root, false);
    }
  }

  bool is_hopeless() const {
    return done_cycles_ > kMostRepeatedWork * useful_cycles_ ||
           kWindowSlack * peak_ > static_cast<double>(costs_.plan_.capacity());
  }

  double cycles() const {
    double room = static_cast<double>(costs_.plan_.capacity()) - kWindowSlack * peak_;
    if (first_window_write_ < begin_) return HUGE_VAL;
    // Windows come first, and activations that then find no room are stored and loaded again.
    const double residents = cores_ == 1 ? costs_.resident_bytes_[begin_] + costs_.resident_bytes_[end_] : 0;
    const double displaced = residents > room ? 2 * residents : 0;
    if (residents <= room) room -= residents;
    const auto turns = static_cast<double>(ceil_div(stripes_, cores_));
    const double bandwidth = job_.machine.dram_bytes_per_cycle();
    double sum = displaced / bandwidth;
    for (const Layer& layer : layers_) {
      const bool holds = layer.holdable <= room;
      if (holds) room -= layer.holdable;
      // Little hides the first stripe's loads and the last one's stores.
      sum += static_cast<double>(cores_) * layer.streamed / bandwidth / 2;
      sum += costs_.layer_cycles(turns * layer.compute,
                                 static_cast<double>(stripes_) * layer.streamed +
                                     static_cast<double>(holds ? cores_ : stripes_) * layer.holdable);
    }
    return sum * handicap(cores_) + (cores_ == 1 ? 0 : costs_.barrier_cycles());
  }

 private:
  struct Layer {
    double compute;
    double streamed = 0;  // These two are bytes of DRAM.
    double holdable = 0;  // Constants that every stripe reads whole.
    double windows = 0;
  };

  struct Root {
    Reach reach;
    std::vector<std::pair<size_t, double>> loads;  // By which layer, and how many bytes.
    bool is_written = false;
    size_t window_ends_at = 0;  // The window is counted in the layers before this one.
  };

  double own_fraction() const { return 1 / static_cast<double>(stripes_); }
  bool crosses_in_dram(graph::TensorId root) const { return cores_ > 1 || !costs_.plan_.is_resident(root); }

  // What the stage both writes and reads is not loaded, but takes room.
  void give_window(graph::TensorId id, Root& root, bool shares_an_inputs) {
    if (!root.is_written || root.loads.empty()) return;
    first_window_write_ = std::min(first_window_write_, job_.usage[id].writes.begin);
    for (auto& [reader, bytes] : root.loads) layers_[reader].streamed -= std::exchange(bytes, 0);
    const double bytes = static_cast<double>(job_.bytes_of(id)) *
                         std::min(1.0, own_fraction() + root.reach.before + root.reach.after);
    for (size_t at = std::max(root.loads.front().first, root.window_ends_at);
         at + (shares_an_inputs ? 1 : 0) < layers_.size(); ++at)
      peak_ = std::max(peak_, layers_[at].windows += bytes);
    root.window_ends_at = layers_.size();
  }

  StageCosts& costs_;
  const Job& job_;
  int64_t begin_;
  int64_t end_;
  int64_t stripes_;
  int64_t cores_;
  std::vector<Layer> layers_;  // The last first.
  std::map<graph::TensorId, Root> roots_;
  int64_t first_window_write_ = INT64_MAX;
  double peak_ = 0;
  double done_cycles_ = 0;
  double useful_cycles_ = 0;
};

StageCosts::StageCosts(const Job& job, const MemoryPlan& layer_by_layer)
    : job_(job), plan_(layer_by_layer), resident_bytes_(job.layers.size() + 1) {
  for (graph::TensorId root = 0; std::cmp_less(root, job.usage.size()); ++root) {
    const Interval life = job.usage[root].life;
    for (int64_t layer = life.begin + 1; layer < life.end && plan_.is_resident(root); ++layer)
      resident_bytes_[layer] += static_cast<double>(job.bytes_of(root));
  }
}

double StageCosts::layer_cycles(double compute, double dram_bytes) const {
  const double transfer = dram_bytes / job_.machine.dram_bytes_per_cycle();
  // The two never overlap wholly, and bandwidth that one layer leaves prefetches for others.
  return std::max(compute, transfer) + std::min(compute, transfer) / 3;
}

// The last store must land, and then the first load must come back.
double StageCosts::barrier_cycles() const {
  return 4 * job_.machine.dram_round_trip() + static_cast<double>(job_.machine.sync.barrier_latency);
}

double StageCosts::handover(int64_t layer) const {
  return resident_bytes_[layer] / job_.machine.dram_bytes_per_cycle() + barrier_cycles() / 2;
}

double StageCosts::whole(int64_t layer) const {
  const kernels::TiledKernel& kernel = job_.kernel(layer);
  const kernels::Box work = kernel.all_work();
  double bytes = 0;
  for (const kernels::Operand& operand : kernel.operands) {
    if (!plan_.is_resident(job_.root_of(operand))) bytes += bytes_moved(kernel, operand, work, job_.machine);
  }
  return layer_cycles(estimate_cycles(kernel, work.size, job_.machine) + kShareOverhead, bytes);
}

double StageCosts::by_columns(int64_t layer, ColumnCut cut) const {
  const kernels::TiledKernel& kernel = job_.kernel(layer);
  kernels::Box work = kernel.all_work();
  const double parts = static_cast<double>(work.size[cut.axis]) / static_cast<double>(cut.size);
  work.size[cut.axis] = cut.size;
  double bytes = 0;
  double exposed_bytes = 0;
  for (const kernels::Operand& operand : kernel.operands) {
    const double moved = parts * bytes_moved(kernel, operand, work, job_.machine);
    bytes += moved;
    if (!job_.is_constant(job_.root_of(operand))) exposed_bytes += moved / 2;
  }
  const double compute = estimate_cycles(kernel, work.size, job_.machine) + kShareOverhead;
  return (layer_cycles(compute, bytes) + exposed_bytes / job_.machine.dram_bytes_per_cycle()) *
             handicap(std::llround(std::ceil(parts))) +
         barrier_cycles();
}

std::vector<double> StageCosts::by_rows(int64_t end, int64_t longest, int64_t stripes, int64_t cores) {
  GrowingStage stage(*this, end, stripes, cores);
  std::vector<double> costs;
  while (std::ssize(costs) < longest) {
    stage.add_layer();
    if (stage.is_hopeless()) break;
    costs.push_back(stage.cycles());
  }
  return costs;
}

const StageCosts::Probe& StageCosts::probe(int64_t layer, int64_t stripes) {
  std::optional<Probe>& known = probes_.try_emplace(stripes, job_.layers.size()).first->second[layer];
  if (known) return *known;
  const kernels::TiledKernel& kernel = job_.kernel(layer);
  const Rows rows(kernel);
  const int64_t middle = stripes / 2;
  const int64_t size = ceil_div(rows.count(), stripes);
  const int64_t first = std::min(rows.boundary(middle, stripes, size / 2), rows.count() - size);
  const std::vector<kernels::Box> work = rows.work({first, first + size});
  Probe probe{static_cast<double>(size) / static_cast<double>(rows.count()), 0};
  for (const kernels::Box& box : work) probe.cycles += estimate_cycles(kernel, box.size, job_.machine);
  const double own_begin = static_cast<double>(first) / static_cast<double>(rows.count());
  const double own_end = own_begin + 1 / static_cast<double>(stripes);
  for (const kernels::Operand& operand : kernel.operands) {
    const Interval range = job_.range_touched(operand, work);
    const auto all_bytes = static_cast<double>(job_.bytes_of(job_.root_of(operand)));
    probe.reaches.push_back(range.size() == 0
                                ? Reach{}
                                : Reach{own_begin - static_cast<double>(range.begin) / all_bytes,
                                        static_cast<double>(range.end) / all_bytes - own_end});
    double bytes = 0;
    for (const kernels::Box& box : work) bytes += bytes_moved(kernel, operand, box, job_.machine);
    probe.bytes.push_back(std::min(bytes, all_bytes));
  }
  return known.emplace(std::move(probe));
}

}  // namespace hexlane::schedule

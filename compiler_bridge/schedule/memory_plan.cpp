#include "compiler_bridge/schedule/memory_plan.h"

#include <numeric>

#include "compiler_bridge/schedule/tiling.h"
#include "isa/support/error.h"

namespace hexlane::schedule {
namespace {

using graph::TensorId;
using Buffer = MemoryPlan::Buffer;
using Kind = DramRegion::Kind;

constexpr int64_t kUnplaced = -1;

// The gaps below `capacity` between the placed buffers that are alive at some time in `life`.
std::vector<Interval> gaps(const std::vector<Buffer>& buffers, Interval life, int64_t capacity) {
  std::vector<Interval> taken{{capacity, capacity}};
  for (const Buffer& other : buffers) {
    if (other.offset && other.life.overlaps(life))
      taken.push_back({*other.offset, *other.offset + other.bytes});
  }
  coalesce(taken);
  std::vector<Interval> free;
  int64_t begin = 0;
  for (const Interval& range : taken) {
    if (range.begin > begin) free.push_back({begin, range.begin});
    begin = range.end;
  }
  return free;
}

// Gives each buffer, in the order given, the lowest place that is free; returns the bytes that got none.
int64_t place(std::vector<Buffer>& buffers, int64_t capacity, int64_t grace) {
  int64_t left_out = 0;
  for (Buffer& buffer : buffers) buffer.offset.reset();
  for (Buffer& buffer : buffers) {
    const std::vector<Interval> free =
        gaps(buffers, {buffer.life.begin - grace, buffer.life.end + grace}, capacity);
    const auto gap = std::ranges::find_if(free, [&](Interval range) { return range.size() >= buffer.bytes; });
    if (gap == free.end()) {
      left_out += buffer.bytes;
    } else {
      buffer.offset = gap->begin;
    }
  }
  return left_out;
}

int64_t room_for_tiles(std::span<const LayerPlan> layers, const Machine& machine) {
  int64_t room = machine.tcm_bytes() / 4;
  const LayerPlan* neediest = nullptr;
  for (const LayerPlan& layer : layers) {
    const int64_t least = least_footprint(*layer.kernel, machine);
    if (least <= room) continue;
    room = least;
    neediest = &layer;
  }
  if (neediest != nullptr && room > machine.tcm_bytes()) {
    refuse(
        "{}: the machine is too small: its smallest tile needs {} bytes of TCM, so tcm.kib must be at least "
        "{}, not {}",
        neediest->node->describe(), room, ceil_div(room, 1024), machine.tcm.kib);
  }
  return room;
}

}  // namespace

MemoryPlan::MemoryPlan(const graph::Graph& graph, std::span<const LayerPlan> layers, const Machine& machine)
    : graph_(graph),
      machine_(machine),
      roots_(graph.tensors.size()),
      addresses_(graph.tensors.size(), kUnplaced) {
  std::iota(roots_.begin(), roots_.end(), 0);
  for (const graph::Node& node : graph.nodes) {
    if (std::holds_alternative<graph::Reshape>(node.op)) roots_[node.output()] = roots_[node.inputs[0]];
  }
  place_fixed_tensors(layers);

  const int64_t capacity = (machine.tcm_bytes() - room_for_tiles(layers, machine)) & -tcm_alignment(machine);
  std::vector<Buffer> buffers = find_buffers(layers);
  std::ranges::stable_sort(buffers, std::greater(), &Buffer::bytes);
  const int64_t least_spilled = place(buffers, capacity, 0);
  for (int64_t grace = kGraceLayers; place(buffers, capacity, grace) > least_spilled;) --grace;

  std::vector<Buffer> spilled;
  for (const Buffer& buffer : buffers) (buffer.offset ? residents_ : spilled).push_back(buffer);
  for (const Buffer& buffer : residents_) addresses_[buffer.root] = buffer.offset.value_or(0);
  if (spilled.empty()) return;
  place(spilled, kAddressLimit, kGraceLayers);
  int64_t bytes = 0;
  for (const Buffer& buffer : spilled) bytes = std::max(bytes, buffer.offset.value_or(0) + buffer.bytes);
  const int64_t scratch = add_region({.kind = Kind::kScratch, .name = "#spills", .bytes = bytes});
  for (const Buffer& buffer : spilled) addresses_[buffer.root] = scratch + buffer.offset.value_or(0);
}

int64_t MemoryPlan::add_region(DramRegion region) {
  region.address = next_region_address(regions);
  return regions.emplace_back(std::move(region)).address;
}

void MemoryPlan::place_fixed_tensors(std::span<const LayerPlan> layers) {
  for (const auto& [kind, ids] :
       {std::pair(Kind::kInput, &graph_.inputs), std::pair(Kind::kOutput, &graph_.outputs)}) {
    for (const TensorId id : *ids) {
      const graph::Tensor& tensor = graph_.tensors[id];
      const auto encoding = tensor.encodings.empty() ? std::nullopt : std::optional(tensor.encoding());
      addresses_[roots_[id]] =
          add_region({kind, tensor.name, 0, tensor.bytes(), tensor.type, tensor.shape, encoding});
    }
  }
  for (const LayerPlan& layer : layers) {
    for (const kernels::Operand& operand : layer.kernel->operands) {
      const TensorId id = operand.tensor;
      if (!is_constant(id) || address(id) != kUnplaced) continue;
      const graph::Tensor& tensor = graph_.tensors[roots_[id]];
      addresses_[roots_[id]] = add_region({.kind = Kind::kConstant,
                                           .name = fmt::format("{}#{}", tensor.name, regions.size()),
                                           .bytes = tensor.bytes(),
                                           .contents = tensor.contents()});
    }
  }
}

// A result takes over the buffer of an input that dies in the same layer, if the kernel allows it.
std::vector<Buffer> MemoryPlan::find_buffers(std::span<const LayerPlan> layers) {
  std::vector<int64_t> ends(roots_.size());
  for (int64_t index = 0; index < std::ssize(layers); ++index) {
    for (const kernels::Operand& operand : layers[index].kernel->operands)
      ends[roots_[operand.tensor]] = index + 1;
  }
  std::vector<Buffer> buffers;
  std::map<TensorId, size_t> buffer_of;
  for (int64_t index = 0; index < std::ssize(layers); ++index) {
    const TensorId result = layers[index].node->output();
    if (address(result) != kUnplaced) continue;
    size_t chosen = buffers.size();
    for (const TensorId input : layers[index].kernel->reusable) {
      if (buffer_of.contains(roots_[input]) && ends[roots_[input]] == index + 1)
        chosen = buffer_of[roots_[input]];
    }
    if (chosen == buffers.size()) {
      buffers.push_back(
          {result, round_up(graph_.tensors[result].bytes(), tcm_alignment(machine_)), {index, index}});
    }
    buffers[chosen].life.end = ends[result];
    buffer_of[result] = chosen;
  }
  for (TensorId& root : roots_) {
    if (const auto found = buffer_of.find(root); found != buffer_of.end()) root = buffers[found->second].root;
  }
  return buffers;
}

std::vector<Interval> MemoryPlan::free_tcm(int64_t layer, int64_t margin) const {
  return gaps(residents_, {layer - margin, layer + 1 + margin}, machine_.tcm_bytes());
}

}  // namespace hexlane::schedule

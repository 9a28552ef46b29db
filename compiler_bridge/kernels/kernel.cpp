#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::kernels {
namespace {

int64_t elements_touched(const Dimension& dimension, const std::vector<Axis>& axes) {
  std::vector<Dimension::Term> terms = dimension.terms;
  std::ranges::sort(terms, {}, [](const auto& term) { return std::abs(term.at(1)); });
  Interval reach{dimension.offset, dimension.offset + dimension.window};
  int64_t count = dimension.window;
  for (const Dimension::Term& term : terms) {
    const int64_t points = axes[term.axis].extent;
    const int64_t travel = term.at(points - 1);
    if (std::abs(term.at(1)) < reach.size()) {
      if (count == reach.size()) count += std::abs(travel);
    } else if (term.divisor == 1) {
      count *= points;
    }
    (travel < 0 ? reach.begin : reach.end) += travel;
  }
  const int64_t outside =
      std::max<int64_t>(0, -reach.begin) + std::max<int64_t>(0, reach.end - dimension.extent);
  return std::max<int64_t>(0, count - outside);
}

}  // namespace

int64_t Dimension::span(const Shape& tile_size) const {
  int64_t elements = window;
  for (const auto& [axis, stride, divisor] : terms)
    elements += ceil_div((tile_size[axis] - 1) * std::abs(stride), divisor);
  return std::min(elements, extent);
}

Interval Dimension::reach(const Box& tile) const {
  Interval range{offset, offset + window};
  for (const Term& term : terms) {
    const int64_t first = term.at(tile.start[term.axis]);
    const int64_t last = term.at(tile.start[term.axis] + tile.size[term.axis] - 1);
    range.begin += std::min(first, last);
    range.end += std::max(first, last);
  }
  return range;
}

bool Operand::follows(size_t axis) const {
  return std::ranges::any_of(dimensions, [&](const Dimension& dimension) { return dimension.follows(axis); });
}

Shape Operand::shape() const {
  Shape extents;
  for (const Dimension& dimension : dimensions) extents.push_back(dimension.extent);
  return extents;
}

int64_t Operand::bytes_spanned(const Shape& tile_size) const {
  int64_t bytes = element_bytes;
  for (const Dimension& dimension : dimensions) bytes *= dimension.span(tile_size);
  return bytes;
}

void for_each_block(const Box& tile, const Shape& block_size, const std::function<void(const Box&)>& visit) {
  Shape counts(block_size.size());
  std::ranges::transform(tile.size, block_size, counts.begin(), ceil_div);
  Box block = tile;
  Shape index(counts.size());
  for (bool more = true; more; more = next_index(index, counts)) {
    for (size_t axis = 0; axis < counts.size(); ++axis) {
      block.start[axis] = tile.start[axis] + index[axis] * block_size[axis];
      block.size[axis] = std::min(block_size[axis], tile.size[axis] - index[axis] * block_size[axis]);
    }
    visit(block);
  }
}

Box part_touched(const Operand& operand, const Box& tile) {
  Box part{Shape(operand.dimensions.size()), Shape(operand.dimensions.size())};
  for (size_t at = 0; at < part.size.size(); ++at) {
    const Dimension& dimension = operand.dimensions[at];
    const auto [begin, end] = dimension.reach(tile);
    part.start[at] = std::clamp<int64_t>(begin, 0, dimension.extent);
    part.size[at] = std::clamp<int64_t>(end, 0, dimension.extent) - part.start[at];
  }
  return part;
}

int64_t Placed::address_of(const Shape& index) const {
  int64_t result = address;
  for (size_t axis = 0; axis < index.size(); ++axis)
    result += (index[axis] - box.start[axis]) * strides[axis];
  return result;
}

Box TiledKernel::all_work() const {
  Box box{Shape(axes.size()), Shape(axes.size())};
  std::ranges::transform(axes, box.size.begin(), &Axis::extent);
  return box;
}

bool TiledKernel::ends_reduction(const Box& tile) const {
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].family == Axis::Family::kReduction &&
        tile.start[axis] + tile.size[axis] < axes[axis].extent)
      return false;
  }
  return true;
}

int64_t TiledKernel::bytes_touched(const Operand& operand) const {
  if (operand.stays_home) return 0;  // Indices decide.
  int64_t bytes = operand.element_bytes;
  for (const Dimension& dimension : operand.dimensions) bytes *= elements_touched(dimension, axes);
  return bytes;
}

int64_t least_footprint(const TiledKernel& kernel, const Machine& machine) {
  Shape size;
  for (const Axis& axis : kernel.axes) size.push_back(std::min(axis.granule, axis.extent));
  int64_t bytes = 0;
  for (const Operand& operand : kernel.operands) {
    if (!operand.stays_home) bytes += round_up(operand.bytes_spanned(size), tcm_alignment(machine));
  }
  return bytes;
}

std::vector<double> KernelContext::parameter(size_t index, int64_t length, double absent) const {
  return index < node.inputs.size() ? input(index).real_values() : std::vector<double>(length, absent);
}

graph::TensorId KernelContext::add_constant(std::string_view role, DataType type, Blob array) const {
  const Shape shape{array.size() * 8 / info(type).bits};
  return graph.add({.name = fmt::format("{}#{}", node.name, role),
                    .type = type,
                    .shape = shape,
                    .is_constant = true,
                    .data = std::move(array)});
}

Kernel select_kernel(const KernelContext& context) {
  Kernel kernel = std::visit(
      [&]<typename Known>(const Known& op) {
        if constexpr (Known::kTraits.has(graph::Trait::kOnlyMoves)) {
          return make_move_kernel(context);
        } else {
          return make_kernel(context, op);
        }
      },
      context.node.op);
  kernel->library_cycles = context.node.library_cycles;
  return kernel;
}

}  // namespace hexlane::kernels

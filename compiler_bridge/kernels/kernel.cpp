#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::kernels {

int64_t Dimension::span(const Shape& tile_size) const {
  int64_t elements = window;
  for (const auto& [axis, stride, divisor] : terms)
    elements += ceil_div((tile_size[axis] - 1) * std::abs(stride), divisor);
  return std::min(elements, extent);
}

Shape Operand::shape() const {
  Shape extents;
  for (const Dimension& dimension : dimensions) extents.push_back(dimension.extent);
  return extents;
}

Box part_touched(const Operand& operand, const Box& tile) {
  Box part;
  for (const Dimension& dimension : operand.dimensions) {
    int64_t begin = dimension.offset;
    int64_t end = dimension.offset + dimension.window;
    for (const Dimension::Term& term : dimension.terms) {
      const int64_t first = term.at(tile.start[term.axis]);
      const int64_t last = term.at(tile.start[term.axis] + tile.size[term.axis] - 1);
      begin += std::min(first, last);
      end += std::max(first, last);
    }
    part.start.push_back(std::clamp<int64_t>(begin, 0, dimension.extent));
    part.size.push_back(std::clamp<int64_t>(end, 0, dimension.extent) - part.start.back());
  }
  return part;
}

int64_t Placed::address_of(const Shape& index) const {
  int64_t result = address;
  for (size_t axis = 0; axis < index.size(); ++axis)
    result += (index[axis] - box.start[axis]) * strides[axis];
  return result;
}

bool TiledKernel::ends_reduction(const Box& tile) const {
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].family == Axis::Family::kReduction &&
        tile.start[axis] + tile.size[axis] < axes[axis].extent)
      return false;
  }
  return true;
}

std::vector<double> KernelContext::parameter(size_t index, int64_t length, double absent) const {
  return index < node.inputs.size() ? input(index).real_values() : std::vector<double>(length, absent);
}

graph::TensorId KernelContext::add_constant(std::string_view role, Bytes bytes) const {
  const Shape shape{std::ssize(bytes)};
  return graph.add({.name = fmt::format("{}#{}", node.name, role),
                    .shape = shape,
                    .is_constant = true,
                    .data = Blob(std::move(bytes))});
}

Kernel select_kernel(const KernelContext& context) {
  return std::visit(
      [&]<typename Known>(const Known& op) {
        if constexpr (Known::kTraits.has(graph::Trait::kOnlyMoves)) {
          return make_move_kernel(context);
        } else {
          return make_kernel(context, op);
        }
      },
      context.node.op);
}

}  // namespace hexlane::kernels

#include <algorithm>
#include <cmath>

#include "compiler_bridge/graph/requirements.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

void need_format_of(const Tensor& input, const Tensor& output) {
  if (input.type != output.type || input.format().encoding != output.format().encoding)
    refuse("tensor '{}' and the result must have the same type and encoding", input.name);
}

Shape moved_shape(Inputs inputs, const Tensor& output) {
  need_inputs(inputs, 1, 1);
  need_format_of(*inputs[0], output);
  return inputs[0]->shape;
}

}  // namespace

Shape Reshape::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  const Tensor& input = *inputs[0];
  if (info(input.type).bits != info(output.type).bits)
    refuse("{} cannot be read as {}", info(input.type).name, info(output.type).name);
  check_shape(output.shape);
  if (input.elements() != output.elements())
    refuse("{} cannot become {}", to_string(input.shape), to_string(output.shape));
  return output.shape;
}

Shape Transpose::infer(Inputs inputs, const Tensor& output) const {
  const Shape shape = moved_shape(inputs, output);
  Shape result;
  for (const int64_t axis : order) {
    if (axis >= 0 && axis < std::ssize(shape) && std::ranges::count(order, axis) == 1)
      result.push_back(shape[axis]);
  }
  if (result.size() != shape.size() || order.size() != shape.size()) {
    refuse("{} is not an order of the axes of {}", to_string(order), to_string(shape));
  }
  return result;
}

Shape Pad::infer(Inputs inputs, const Tensor& output) const {
  Shape result = moved_shape(inputs, output);
  if (before.size() != result.size() || after.size() != result.size())
    refuse("it needs two amounts for each axis");
  if (!info(output.type).is_float && Format{output.type}.nearest(value) != value)
    refuse("its pad value {} is not a {}", value, info(output.type).name);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    int64_t most = kMaxElements;
    if (mode == Mode::kSymmetric || mode == Mode::kReflect)
      most = result[axis] - (mode == Mode::kReflect ? 1 : 0);
    if (std::min(before[axis], after[axis]) < 0 || std::max(before[axis], after[axis]) > most) {
      refuse("its padding on axis {} must be from 0 to {}", axis, most);
    }
    result[axis] += before[axis] + after[axis];
  }
  return result;
}

Shape Slice::infer(Inputs inputs, const Tensor& output) const {
  const Shape shape = moved_shape(inputs, output);
  if (start.size() != shape.size() || step.size() != shape.size() || size.size() != shape.size())
    refuse("it needs a start, a step and a size for each axis of {}", to_string(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (size[axis] < 1) refuse("its result is empty along axis {}", axis);
    const __int128 last = start[axis] + static_cast<__int128>(size[axis] - 1) * step[axis];
    if (step[axis] == 0 || step[axis] > kMaxElements || step[axis] < -kMaxElements || start[axis] < 0 ||
        start[axis] >= shape[axis] || last < 0 || last >= shape[axis]) {
      refuse("{} elements from {} in steps of {} do not fit axis {} of {}", size[axis], start[axis],
             step[axis], axis, to_string(shape));
    }
  }
  return size;
}

Shape Concat::infer(Inputs inputs, const Tensor& output) const {
  if (inputs.empty()) refuse("it has no inputs");
  need_axis(*inputs[0], axis);
  Shape result = inputs[0]->shape;
  result[axis] = 0;
  for (const Tensor* input : inputs) {
    need_format_of(*input, output);
    Shape rest = input->shape;
    if (rest.size() == result.size()) rest[axis] = result[axis];
    if (rest != result) {
      refuse("shapes {} and {} cannot be joined along axis {}", to_string(inputs[0]->shape),
             to_string(input->shape), axis);
    }
    result[axis] += input->shape[axis];
  }
  return result;
}

Shape Broadcast::infer(Inputs inputs, const Tensor& output) const {
  const Shape from = moved_shape(inputs, output);
  if (from.size() != shape.size() || broadcast_shapes(from, shape) != shape)
    refuse("{} does not broadcast to {}", to_string(from), to_string(shape));
  return shape;
}

Shape Gather::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 2, 2);
  Shape result = moved_shape(inputs.first(1), output);
  need_axis(*inputs[0], axis);
  const Tensor& indices = *inputs[1];
  need_type(indices, indices.format().is_plain() && info(indices.type).bits >= 32, "i32, u32 or i64");
  result.insert(result.erase(result.begin() + axis), indices.shape.begin(), indices.shape.end());
  return result;
}

}  // namespace hexlane::graph

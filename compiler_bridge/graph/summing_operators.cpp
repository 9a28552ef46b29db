#include <algorithm>
#include <cmath>

#include "compiler_bridge/graph/requirements.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

constexpr int64_t kMaxStep = 1 << 20;

void check_stage(const OutputStage& stage, Inputs operands, const Tensor& output, int64_t columns) {
  need_ordered({}, output);
  if (std::isnan(stage.lowest) || std::isnan(stage.highest) || stage.lowest > stage.highest)
    refuse("its clamp from {} to {} is empty", stage.lowest, stage.highest);
  if (stage.rescale) {
    stage.rescale->check(columns);
    need_type(output, !output.format().is_float(), "an integer for an exact rescale");
  }
  const bool is_exact = stage.rescale || output.format().is_plain();
  for (const Tensor* operand : operands) {
    const bool is_narrow = info(operand->type).bits <= 16 && operand->type != DataType::kBool;
    if (operand->format().is_float() ? !is_exact : is_narrow) continue;
    need_type(*operand, false,
              is_exact ? "an integer of up to 16 bits" : "a float, or an integer of up to 16 bits");
  }
}

void need_one_lane(Inputs inputs, const Tensor& output) {
  need_ordered(inputs, output);
  for (const Tensor* input : inputs) need_type(*input, input->type != DataType::kI64, "of up to 32 bits");
  need_type(output, output.type != DataType::kI64, "of up to 32 bits");
}

void need_real(Inputs inputs, const Tensor& output) {
  need_one_lane(inputs, output);
  need_type(output, !output.format().is_plain(), "a float or quantised");
}

}  // namespace

Shape Convolution::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 2, 3);
  const Shape& x = inputs[0]->shape;
  const Shape& weights = inputs[1]->shape;
  need_activations(inputs.first(1), output);
  if (x.size() != 4 || weights.size() != 4) {
    refuse("its input {} and weights {} must both have rank 4", to_string(x), to_string(weights));
  }
  check_stage(stage, inputs.first(2), output, weights[3]);
  if (inputs[1]->encodings.size() > 1 && inputs[1]->encoded_axis != 3)
    refuse("the encodings of weights '{}' may differ only by output channel", inputs[1]->name);
  if (inputs[1]->blocks &&
      (weights[0] * weights[1] * groups != 1 || stage.rescale || output.format().is_plain()))
    refuse("weights '{}' have blocks, which only a fully connected layer on real values may",
           inputs[1]->name);
  if (groups < 1 || x[3] % groups != 0 || weights[2] != x[3] / groups || weights[3] % groups != 0) {
    refuse("weights '{}' of shape {} do not fit {} input channels in {} groups", inputs[1]->name,
           to_string(weights), x[3], groups);
  }
  if (inputs.size() > 2) need_constant(*inputs[2], weights[3]);
  Shape result{x[0], 0, 0, weights[3]};
  for (size_t axis = 0; axis < 2; ++axis) {
    if (std::min(stride[axis], dilation[axis]) < 1 || std::min(pad_before[axis], pad_after[axis]) < 0 ||
        std::max({stride[axis], dilation[axis], pad_before[axis], pad_after[axis]}) > kMaxStep) {
      refuse("strides and dilations must be from 1, and padding from 0, to {}", kMaxStep);
    }
    const int64_t room =
        x[axis + 1] + pad_before[axis] + pad_after[axis] - (weights[axis] - 1) * dilation[axis];
    if (room < 1)
      refuse("its filter {} is larger than its padded input {}", to_string(weights), to_string(x));
    result[axis + 1] = ceil_div(room, stride[axis]);
  }
  return result;
}

Shape MatMul::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 2, 2);
  need_activations(inputs, output);
  const Shape& a = inputs[0]->shape;
  const Shape& b = inputs[1]->shape;
  if (a.size() < 2 || a.size() != b.size() || a.back() != b.end()[transposes_b ? -1 : -2])
    refuse("{} cannot be multiplied by {}{}", to_string(a), to_string(b), transposes_b ? " transposed" : "");
  Shape result = broadcast_shapes(Shape(a.begin(), a.end() - 2), Shape(b.begin(), b.end() - 2));
  result.insert(result.end(), {a.end()[-2], b.end()[transposes_b ? -2 : -1]});
  check_stage(stage, inputs, output, result.back());
  return result;
}

Shape Pool::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  (kind == Kind::kAverage ? need_real : need_one_lane)(inputs, output);
  Shape result = inputs[0]->shape;
  if (result.size() != 4) refuse("its input {} must have rank 4", to_string(result));
  for (size_t axis = 0; axis < 2; ++axis) {
    if (std::min(window[axis], stride[axis]) < 1 || std::max(window[axis], stride[axis]) > kMaxStep) {
      refuse("its window and strides must be from 1 to {}", kMaxStep);
    }
    if (std::min(pad_before[axis], overhang[axis]) < 0 || overhang[axis] > pad_after[axis] ||
        std::max(pad_before[axis], pad_after[axis]) >= window[axis]) {
      refuse("its padding must be less than its window");
    }
    const int64_t room = result[axis + 1] + pad_before[axis] + pad_after[axis] - window[axis];
    if (room < 0) refuse("its window is larger than its padded input {}", to_string(inputs[0]->shape));
    result[axis + 1] = room / stride[axis] + 1;
  }
  const bool is_narrow = !inputs[0]->format().is_float() && info(inputs[0]->type).bits <= 16;
  const int64_t most = is_exact_average() && info(inputs[0]->type).bits == 16 ? kMaxWindow >> 8 : kMaxWindow;
  if (window[0] * window[1] > most) refuse("its window is above the limit of {} elements", most);
  if (is_exact_average()) {
    need_type(*inputs[0], is_narrow, "an integer of up to 16 bits");
    need_type(output, output.type == inputs[0]->type, "of its input's type");
  }
  return result;
}

Shape Norm::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 3);
  need_real(inputs, output);
  const Shape& shape = inputs[0]->shape;
  need_axis(*inputs[0], first_axis);
  if (end_axis <= first_axis || end_axis > std::ssize(shape))
    refuse("{} has no axes from {} up to {}", to_string(shape), first_axis, end_axis);
  if (std::isnan(epsilon) || epsilon < 0) refuse("its epsilon is negative");
  for (const Tensor* parameter : inputs.subspan(1)) {
    if (broadcast_shapes(shape, parameter->shape) != shape)
      refuse("tensor '{}' of shape {} does not fit {}", parameter->name, to_string(parameter->shape),
             to_string(shape));
  }
  return shape;
}

Shape Softmax::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_real(inputs, output);
  need_axis(*inputs[0], axis);
  if (!std::isnormal(static_cast<float>(beta)) || beta < 0)
    refuse("its beta is {}, and must be above 0", beta);
  return inputs[0]->shape;
}

Shape Reduce::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  if (std::ranges::adjacent_find(axes, std::greater_equal()) != axes.end())
    refuse("its axes {} must be in order, and each there once", to_string(axes));
  Shape result = inputs[0]->shape;
  for (const int64_t axis : axes) {
    need_axis(*inputs[0], axis);
    result[axis] = 1;
  }
  return result;
}

Shape ArgMax::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  need_axis(*inputs[0], axis);
  need_type(output, output.format().is_plain() && info(output.type).bits >= 32, "i32, u32 or i64");
  Shape result = inputs[0]->shape;
  if (!fits_int32(result[axis])) refuse("its axis of {} is too long for 32-bit indices", result[axis]);
  result[axis] = 1;
  return result;
}

Shape Scatter::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 3, 3);
  need_activations(inputs, output);
  const Tensor& data = *inputs[0];
  const Tensor& indices = *inputs[1];
  need_type(indices, indices.format() == Format{DataType::kI32}, "a plain i32");
  for (const Tensor* tensor : {inputs[2], &output})
    need_type(*tensor, tensor->format() == data.format(), "in the format of the data");
  if (data.rank() != 3 || indices.rank() != 2 || indices.shape[0] != data.shape[0] ||
      inputs[2]->shape != Shape{data.shape[0], indices.shape[1], data.shape[2]}) {
    refuse("data {}, indices {} and updates {} are not [N, K, C], [N, W] and [N, W, C]",
           to_string(data.shape), to_string(indices.shape), to_string(inputs[2]->shape));
  }
  return data.shape;
}

Shape Interpolate::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_one_lane(inputs, output);
  need_axis(*inputs[0], axis);
  need_type(output, output.type != DataType::kBool, "a number");
  Shape result = inputs[0]->shape;
  if (taps < 1 || taps > kMaxTaps || sources.empty() || sources.size() != weights.size() ||
      std::ssize(sources) % taps != 0 || std::ranges::min(sources) < 0 ||
      std::ranges::max(sources) >= result[axis]) {
    refuse("its taps do not fit axis {} of {}", axis, to_string(result));
  }
  const auto is_whole = [](double weight) {
    return weight == std::floor(weight) && std::abs(weight) < 0x1p31;
  };
  if (output.format().is_plain() && inputs[0]->format().is_plain() && !std::ranges::all_of(weights, is_whole))
    refuse("plain integers can only be interpolated with whole weights");
  result[axis] = std::ssize(sources) / taps;
  return result;
}

}  // namespace hexlane::graph

#pragma once

#include "compiler_bridge/graph/element_operators.h"

// These only move stored values about, so what they move has the format of their result.
namespace hexlane::graph {

inline void need_format_of(const Tensor& input, const Tensor& output) {
  if (input.type != output.type || input.format().encoding != output.format().encoding)
    refuse("tensor '{}' and the result must have the same type and encoding", input.name);
}

inline Shape moved_shape(Inputs inputs, const Tensor& output) {
  need_inputs(inputs, 1, 1);
  need_format_of(*inputs[0], output);
  return inputs[0]->shape;
}

struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr std::string_view kMeaning =
      "The same bytes in the shape of its result, which may give them another encoding or signedness. Free.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kIsView,
                                  Trait::kKeepsOrder};

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 1, 1);
    const Tensor& input = *inputs[0];
    if (info(input.type).bits != info(output.type).bits)
      refuse("{} cannot be read as {}", info(input.type).name, info(output.type).name);
    check_shape(output.shape);
    if (input.elements() != output.elements())
      refuse("{} cannot become {}", to_string(input.shape), to_string(output.shape));
    return output.shape;
  }
};

struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  static constexpr std::string_view kMeaning = "Reorders the axes.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kIsView};

  std::vector<int64_t> order;  // Axis i of the result is axis order[i] of the input.

  Shape infer(Inputs inputs, const Tensor& output) const {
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
};

struct Pad {
  static constexpr std::string_view kName = "Pad";
  static constexpr std::string_view kMeaning = "With a constant, a mirror image or the edge.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kLosesSmall};
  enum class Mode : uint8_t { kConstant, kSymmetric, kReflect, kEdge };

  Shape before;
  Shape after;
  Mode mode = Mode::kConstant;
  double value = 0;  // As stored.

  Shape infer(Inputs inputs, const Tensor& output) const {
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
};

struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr std::string_view kMeaning = "Evenly spaced elements along each axis, in either direction.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kDropsValues};

  Shape start;
  Shape step;
  Shape size;

  Shape infer(Inputs inputs, const Tensor& output) const {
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
};

struct Concat {
  static constexpr std::string_view kName = "Concat";
  static constexpr std::string_view kMeaning = "Joins its inputs along an axis.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding};

  int64_t axis = 0;

  Shape infer(Inputs inputs, const Tensor& output) const {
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
};

struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  static constexpr std::string_view kMeaning = "Repeats its input along axes of one.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kKeepsOrder};

  Shape shape;  // Of the input's rank.

  Shape infer(Inputs inputs, const Tensor& output) const {
    const Shape from = moved_shape(inputs, output);
    if (from.size() != shape.size() || broadcast_shapes(from, shape) != shape)
      refuse("{} does not broadcast to {}", to_string(from), to_string(shape));
    return shape;
  }
};

// Inputs: the data, and plain i32, u32 or i64 indices, whose axes take the place of `axis`.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  static constexpr std::string_view kMeaning =
      "Picks along an axis. A negative index counts from the end, and one out of range gives zero bytes.";
  static constexpr Traits kTraits{Trait::kOnlyMoves, Trait::kKeepsEncoding, Trait::kDropsValues};

  int64_t axis = 0;

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 2, 2);
    Shape result = moved_shape(inputs.first(1), output);
    need_axis(*inputs[0], axis);
    const Tensor& indices = *inputs[1];
    need_type(indices, indices.format().is_plain() && info(indices.type).bits >= 32, "i32, u32 or i64");
    result.insert(result.erase(result.begin() + axis), indices.shape.begin(), indices.shape.end());
    return result;
  }
};

#define HEXLANE_MOVE_OPERATORS(X) X(Reshape) X(Transpose) X(Pad) X(Slice) X(Concat) X(Broadcast) X(Gather)

}  // namespace hexlane::graph

#pragma once

#include "compiler_bridge/graph/element_operators.h"

// These only move stored values about, so what they move has the format of their result.
namespace hexlane::graph {

struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr std::string_view kMeaning =
      "The same bytes in the shape of its result, which may give them another encoding or signedness. Free.";

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  static constexpr std::string_view kMeaning = "Reorders the axes.";

  std::vector<int64_t> order;  // Axis i of the result is axis order[i] of the input.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Pad {
  static constexpr std::string_view kName = "Pad";
  static constexpr std::string_view kMeaning = "With a constant, a mirror image or the edge.";
  enum class Mode : uint8_t { kConstant, kSymmetric, kReflect, kEdge };

  Shape before;
  Shape after;
  Mode mode = Mode::kConstant;
  double value = 0;  // As stored.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr std::string_view kMeaning = "Evenly spaced elements along each axis, in either direction.";

  Shape start;
  Shape step;
  Shape size;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Concat {
  static constexpr std::string_view kName = "Concat";
  static constexpr std::string_view kMeaning = "Joins its inputs along an axis.";

  int64_t axis = 0;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  static constexpr std::string_view kMeaning = "Repeats its input along axes of one.";

  Shape shape;  // Of the input's rank.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// Inputs: the data, and plain i32, u32 or i64 indices, whose axes take the place of `axis`.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  static constexpr std::string_view kMeaning =
      "Picks along an axis. A negative index counts from the end, and one out of range gives zero bytes.";

  int64_t axis = 0;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

}  // namespace hexlane::graph

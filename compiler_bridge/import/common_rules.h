#pragma once

#include <functional>

#include "compiler_bridge/compose/parts.h"

// Conventions that several formats have in common. Axes may be negative unless a function says otherwise.
namespace hexlane::common {

using graph::GraphBuilder;
using graph::TensorId;

// A shape in which one size may be -1, for whatever makes up the number of elements.
Shape with_free_size(Shape shape, int64_t elements);

// Without these axes, which must be of size 1; with none, without all such. And with one more.
Shape squeezed(const Shape& shape, Shape axes);
Shape unsqueezed(Shape shape, int64_t axis);

// The entries of a list that holds those for both ends of each axis in turn.
Shape at_starts(const Shape& pairs);
Shape at_ends(const Shape& pairs);

// The sizes of [N, spatial..., C] between the first and the last.
inline Shape spatial_sizes(const Shape& shape) { return {shape.begin() + 1, shape.end() - 1}; }

// The real bounds of a fused activation, by the code that TFLite and NNAPI share.
std::pair<double, double> activation_bounds(int64_t code);

// x, which is this input of a node; refuses another rank.
TensorId of_rank(const GraphBuilder& builder, TensorId x, size_t input, int64_t rank);

// A size of -1 takes the rest of its axis.
TensorId slice(GraphBuilder& builder, TensorId x, const Shape& start, Shape size);
TensorId reverse(GraphBuilder& builder, TensorId x, int64_t axis);
std::vector<TensorId> split_evenly(GraphBuilder& builder, TensorId x, int64_t axis, int64_t parts);
TensorId shuffle_channels(GraphBuilder& builder, TensorId x, int64_t axis, int64_t groups);

// As a fully connected layer reads its input, whatever the shape.
TensorId as_rows(GraphBuilder& builder, TensorId x, int64_t depth);

// The operator's axis counts from the front.
TensorId arg_max(GraphBuilder& builder, TensorId x, const graph::ArgMax& op, bool keeps_axis,
                 const graph::Format& result);

// Running sums, or the like, along an axis.
struct Scan {
  int64_t axis;
  bool is_exclusive;
  bool runs_backwards;
  double neutral;
  std::function<TensorId(TensorId, TensorId)> combine;
};
TensorId scan(GraphBuilder& builder, TensorId x, const Scan& op);

}  // namespace hexlane::common

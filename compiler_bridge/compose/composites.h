#pragma once

#include "compiler_bridge/compose/graph_builder.h"

// Operators that several formats have, each built once from those of the graph. They refuse what does not
// fit, and add no rounding of their own to a quantised result unless they say so.
namespace hexlane::graph {

// Between [N, C, ...] and [N, ..., C]. A pair of these costs nothing.
TensorId to_channels_last(GraphBuilder& builder, TensorId x);
TensorId to_channels_first(GraphBuilder& builder, TensorId x);

// An entry for each of one to three spatial axes. Empty ones are all 1, or 0 for padding.
struct Sliding {
  Shape stride;
  Shape dilation;
  Shape pad_before;
  Shape pad_after;
};

// Sets the padding that gives ceil(size / stride) outputs. An odd one goes after, unless `odd_one_first`.
void pad_to_same(Sliding& sliding, const Shape& sizes, const Shape& window, bool odd_one_first = false);

// Weights and bias may be activations, but an exact sum needs a constant bias.
struct Product {
  TensorId x;
  TensorId weights;
  std::optional<TensorId> bias;
  Format result;
  OutputStage stage;
  std::optional<MacCount> source_macs;  // If the weights hold more than the source's own.
  bool has_filler_taps = false;
};

// x is [N, spatial..., C], and the weights [taps..., C / groups, out].
TensorId convolution(GraphBuilder& builder, const Product& product, const Sliding& sliding, int64_t groups);

// With the same layouts: input position i adds tap t to position i * stride + t * dilation - pad_before.
// The result has the spatial `sizes`; `pad_after` is not used.
TensorId transposed_convolution(GraphBuilder& builder, const Product& product, const Sliding& sliding,
                                int64_t groups, const Shape& sizes);

// NumPy's matmul of x and the weights, with a bias along the last axis. Constant weights that are one matrix
// make a fully connected layer, and may have an encoding for each output.
TensorId matrix_product(GraphBuilder& builder, const Product& product, bool transposes_x = false,
                        bool transposes_weights = false);

struct Pooling {
  Pool::Kind kind = Pool::Kind::kAverage;
  Shape window;
  Sliding sliding;
  bool counts_padding = false;
  bool rounds_up = false;  // A last window that would start in the padding after the input is left out.
};

// x is [N, spatial..., C].
TensorId pool(GraphBuilder& builder, TensorId x, const Pooling& pooling, const Format& result);

// Axes may be negative and in any order.
TensorId reduce(GraphBuilder& builder, TensorId x, Reduce::Kind kind, const std::vector<int64_t>& axes,
                bool keeps_axes, const Format& result);

// x / sqrt(max(the sum of its squares along the axes, epsilon)).
TensorId l2_normalise(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& axes, double epsilon,
                      const Format& result);

// x is [N, spatial..., C]; `parameters` are perhaps a scale and then a shift, each [C]. An instance norm has
// C groups.
TensorId group_norm(GraphBuilder& builder, TensorId x, const std::vector<TensorId>& parameters,
                    int64_t groups, double epsilon, const Format& result);

// Inputs in another format than the result are converted first.
TensorId concat(GraphBuilder& builder, const std::vector<TensorId>& inputs, int64_t axis,
                const Format& result);
TensorId pack(GraphBuilder& builder, const std::vector<TensorId>& inputs, int64_t axis, const Format& result);
std::vector<TensorId> split(GraphBuilder& builder, TensorId x, int64_t axis, const Shape& sizes);
std::vector<TensorId> unpack(GraphBuilder& builder, TensorId x, int64_t axis);
TensorId tile(GraphBuilder& builder, TensorId x, const Shape& repeats);
TensorId broadcast_to(GraphBuilder& builder, TensorId x, const Shape& shape);

// Python's x[begin:end:step] along one axis, with its clamping: the first index and how many there are.
struct Range {
  int64_t start;
  int64_t size;
};
Range python_range(int64_t extent, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step);

// TensorFlow's STRIDED_SLICE. Bit i of a mask is about entry i.
struct StridedSlice {
  Shape begin;
  Shape end;
  Shape step;
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  int64_t ellipsis_mask = 0;
  int64_t new_axis_mask = 0;
  int64_t shrink_mask = 0;
};
TensorId strided_slice(GraphBuilder& builder, TensorId x, const StridedSlice& slice);

// x is [N, H, W, C]. A pixel's channels are [block, block, C'], or with `channels_outermost` [C', block,
// block].
TensorId depth_to_space(GraphBuilder& builder, TensorId x, int64_t block, bool channels_outermost = false);
TensorId space_to_depth(GraphBuilder& builder, TensorId x, int64_t block, bool channels_outermost = false);

// As ONNX defines Gather, GatherND and GatherElements; `batch_axes` as in TensorFlow. A constant index that
// is out of range is refused.
TensorId gather(GraphBuilder& builder, TensorId x, TensorId indices, int64_t axis, int64_t batch_axes = 0);
TensorId gather_nd(GraphBuilder& builder, TensorId x, TensorId indices, int64_t batch_axes = 0);
TensorId gather_elements(GraphBuilder& builder, TensorId x, TensorId indices, int64_t axis);

// The terms are ONNX's.
struct Resize {
  enum class Mode : uint8_t { kNearest, kLinear, kCubic };
  enum class Coordinates : uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixelForNearest
  };
  enum class Nearest : uint8_t { kRoundPreferFloor, kRoundPreferCeil, kFloor, kCeil };

  Shape shape;                 // Of the result.
  std::vector<double> scales;  // For each axis; if empty, the ratios of the sizes.
  Mode mode = Mode::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Nearest nearest = Nearest::kRoundPreferFloor;
  double cubic_coefficient = -0.75;
  bool excludes_outside = false;

  // The nearest pixel depends on how a coordinate is rounded in fp32. ONNX Runtime divides by the scale, and
  // TensorFlow multiplies by the ratio of the sizes.
  bool follows_tensorflow = false;

  static Resize as_in_tensorflow(Shape shape, Mode mode, bool aligns_corners, bool centres_pixels);
};
TensorId resize(GraphBuilder& builder, TensorId x, const Resize& op, const Format& result);

// One direction of an LSTM, unrolled. Its gates are in the order input, forget, cell, output.
struct Lstm {
  TensorId x;                           // [steps, batch, inputs]
  TensorId input_weights;               // [inputs, 4 * hidden]
  TensorId recurrent_weights;           // [hidden, 4 * hidden]
  std::optional<TensorId> bias;         // [4 * hidden]
  std::optional<TensorId> peepholes;    // [3, hidden]: input, forget, output.
  std::optional<TensorId> first_state;  // These two are [batch, hidden], and zero if absent.
  std::optional<TensorId> first_cell;
  bool runs_backwards = false;
  bool derives_input_gate =
      false;                      // The source has no weights for it; these are made from the forget gate's.
  double gate_limit = kInfinity;  // These two clamp from both sides.
  double cell_limit = kInfinity;

  // Values are rounded to these at every step.
  Format gate_format{DataType::kF32};       // Before the gates' functions.
  Format activated_format{DataType::kF32};  // After them.
  Format cell_format{DataType::kF32};
  Format state_format{DataType::kF32};
};

struct LstmResults {
  TensorId states;  // [steps, batch, hidden]
  TensorId last_state;
  TensorId last_cell;
};
LstmResults lstm(GraphBuilder& builder, const Lstm& op);

// The source's own MACs in a product of x with an LSTM's four gates, if one of them is derived.
MacCount macs_of_three_gates(const Tensor& x, int64_t hidden);

}  // namespace hexlane::graph

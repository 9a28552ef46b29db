#pragma once

#include <limits>

#include "compiler_bridge/graph/element_operators.h"

// Each element of a result draws on many of the input.
namespace hexlane::graph {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What follows a sum of products.
//
// The sum is exact if it has a `rescale` or a plain result: it is then of stored integers less their zero
// points, and the bias is added as it is stored. Otherwise it is a sum of real values.
struct OutputStage {
  std::optional<Rescale> rescale;
  double lowest = -kInfinity;  // In stored values.
  double highest = kInfinity;
};

struct MacCount {
  int64_t stated = 0;  // The source node's own, as they are usually counted: every tap at every position.
  int64_t needed = 0;  // Of those, the ones that take no padding and give a result that is kept.
};

// Inputs: x [N, H, W, C], weights [kh, kw, C / groups, out], and perhaps a constant bias [out]. Constant
// weights may be i4, and may have an encoding for each output, and blocks.
struct Convolution {
  static constexpr std::string_view kName = "Convolution";
  static constexpr std::string_view kMeaning =
      "In two dimensions, channels last, with any stride, dilation, padding and groups.";
  using Pair = std::array<int64_t, 2>;  // Along H, then W.

  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair pad_before{0, 0};
  Pair pad_after{0, 0};
  int64_t groups = 1;
  OutputStage stage;
  std::optional<MacCount> source_macs;  // Where it multiplies more than the node that it carries out.
  bool has_filler_taps = false;         // Zeros that are no part of the source's filter.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// Inputs of one rank: a [..., M, K] and b [..., K, N].
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static constexpr std::string_view kMeaning = "A product of two activations, whose batch axes broadcast.";

  bool transposes_b = false;  // b is [..., N, K].
  OutputStage stage;
  std::optional<MacCount> source_macs;  // As for a Convolution.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Pool {
  static constexpr std::string_view kName = "Pool";
  static constexpr std::string_view kMeaning =
      "The average or the maximum of windows in two dimensions, channels last. Padding never wins a "
      "maximum, and adds zero to an average.";
  static constexpr int64_t kMaxWindow = 1 << 23;  // Keeps a sum within 32 bits.
  enum class Kind : uint8_t {
    kAverage,
    kMax,
    kStoredAverage,  // Exact, as in TFLite: of the stored integers, with ties away from zero.
    kCentredAverage  // Exact, as in TOSA: of those less their zero point, by a 32-bit reciprocal of the
                     // count.
  };

  Kind kind = Kind::kAverage;
  Convolution::Pair window{1, 1};
  Convolution::Pair stride{1, 1};
  Convolution::Pair pad_before{0, 0};
  Convolution::Pair pad_after{0, 0};
  bool counts_padding = false;       // In an average's divisor.
  Convolution::Pair overhang{0, 0};  // The end of `pad_after` that never counts, for sizes that round up.

  bool is_exact_average() const { return kind >= Kind::kStoredAverage; }
  Shape infer(Inputs inputs, const Tensor& output) const;
};

// Inputs: x, and perhaps a scale and then a shift, which broadcast to x.
struct Norm {
  static constexpr std::string_view kName = "Norm";
  static constexpr std::string_view kMeaning =
      "Layer, RMS, instance and group normalisation, over neighbouring axes, with a scale and a shift.";

  int64_t first_axis = 0;
  int64_t end_axis = 0;
  double epsilon = 0;
  bool centres = true;  // Otherwise it is an RMS norm.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  static constexpr std::string_view kMeaning = "Along any axis, or its logarithm.";

  int64_t axis = 0;
  double beta = 1;  // Multiplies the input; above 0.
  bool takes_log = false;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// The axes stay, with a size of one.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  static constexpr std::string_view kMeaning =
      "Over any axes. Plain integers are exact, and their mean is rounded towards zero.";
  enum class Kind : uint8_t { kSum, kMean, kMax, kMin, kProduct };
  static constexpr std::array<std::string_view, 5> kKindNames{"sum", "mean", "max", "min", "product"};

  Kind kind = Kind::kSum;
  std::vector<int64_t> axes;  // Rising.

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// The axis stays, with a size of one. The result is a plain integer of 32 or 64 bits.
struct ArgMax {
  static constexpr std::string_view kName = "ArgMax";
  static constexpr std::string_view kMeaning = "The first or last index of the greatest or least element.";

  int64_t axis = 0;
  bool finds_least = false;
  bool takes_last = false;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// Inputs: data [N, K, C], plain i32 indices [N, W], and updates [N, W, C] in the format of the data.
struct Scatter {
  static constexpr std::string_view kName = "Scatter";
  static constexpr std::string_view kMeaning =
      "A copy in which rows are replaced, at indices that are known only at run time. Of equal indices the "
      "last wins, and one out of range is ignored.";

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Interpolate {
  static constexpr std::string_view kName = "Interpolate";
  static constexpr std::string_view kMeaning =
      "Each position along an axis is a weighted sum of a few of the input's. Exact for plain integers "
      "with whole weights.";
  static constexpr int64_t kMaxTaps = 4;

  int64_t axis = 0;
  int64_t taps = 2;
  std::vector<int64_t> sources;  // These two are [positions, taps].
  std::vector<double> weights;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

}  // namespace hexlane::graph

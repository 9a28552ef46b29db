#pragma once

#include <deque>

#include "compiler_bridge/reference/interpreter.h"

namespace hexlane::reference {

// How far fp32 arithmetic may stray, as a share of the size of the terms that went into a result.
inline constexpr double kArithmeticError = 0x1p-18;

// Past this, a square or a sum may overflow fp32 on the way to a result that would not.
inline constexpr double kLargestMagnitude = 1e37;

// One node being interpreted: its inputs, and its result, to which elements are appended in order.
class Evaluation {
 public:
  Evaluation(const graph::Graph& graph, const graph::Node& node, Values inputs, bool gives_nearest);

  size_t input_count() const { return tensors_.size(); }
  const graph::Tensor& tensor(size_t input) const { return *tensors_.at(input); }
  const graph::Tensor& output() const { return output_; }
  bool gives_nearest() const { return gives_nearest_; }
  bool is_all_bytes() const {
    return is_all_bytes_;
  }  // The result must then be within one step, and no more.

  const Bounds& bounds(size_t input);
  const std::vector<double>& stored(size_t input);  // For an input that is known exactly.
  std::vector<Whole> wholes(size_t input);          // The same for an integer, without rounding.
  std::vector<double> reals(size_t input);
  bool knows_inputs();  // Exactly, all of them.

  // Every later result is held between these stored values.
  void clamp_to(double lowest, double highest);

  void append_stored(double stored) { append_stored(stored, stored); }
  void append_stored(double low, double high);
  void append_whole(Whole stored);

  // A real result. Beyond 8 bits it is also allowed kArithmeticError of `magnitude`, or of its own size.
  void append_real(double value, double magnitude = 0) { append_reals(value, value, magnitude); }
  void append_reals(double low, double high, double magnitude);

  Bounds take_result();

 private:
  std::vector<const graph::Tensor*> tensors_;
  Values inputs_;
  std::deque<Bounds> constants_;
  const graph::Tensor& output_;
  graph::Format format_;
  bool gives_nearest_;
  bool is_all_bytes_ = false;
  double least_ = -graph::kInfinity;  // These two are of the type.
  double greatest_ = graph::kInfinity;
  double lowest_ = -graph::kInfinity;
  double highest_ = graph::kInfinity;
  Bounds result_;
};

// Before the result's zero point is added, and before saturation.
int64_t rescaled(int64_t value, const graph::Rescale& op, int64_t channel);

// Which element of a tensor of this shape is broadcast to `index`.
int64_t broadcast_offset(const Shape& shape, const Shape& index);

#define HEXLANE_REFERENCE_OF(Name) void evaluate(const graph::Name& op, Evaluation& node);
HEXLANE_COMPUTING_OPERATORS(HEXLANE_REFERENCE_OF)
#undef HEXLANE_REFERENCE_OF

}  // namespace hexlane::reference

#include <cmath>

#include "compiler_bridge/reference/convolution_sums.h"
#include "compiler_bridge/reference/evaluation.h"

namespace hexlane::reference {
namespace {

using namespace graph;

// Turns sums into results.
class Finisher {
 public:
  Finisher(const OutputStage& stage, Evaluation& node)
      : stage_(stage), node_(node), is_exact_(stage.rescale || node.output().format().is_plain()) {
    node.clamp_to(stage.lowest, stage.highest);
    bias_.resize(node.output().shape.back());
    if (node.input_count() > 2) bias_ = is_exact_ ? node.stored(2) : node.reals(2);
  }

  // The real values of an operand, or for an exact sum its stored ones less their zero points.
  std::vector<double> operand(size_t input) const {
    if (!is_exact_) return node_.reals(input);
    std::vector<double> values = node_.stored(input);
    const Tensor& tensor = node_.tensor(input);
    for (int64_t at = 0; at < std::ssize(values); ++at)
      values[at] -= static_cast<double>(tensor.encoding(at % tensor.shape.back()).zero_point);
    return values;
  }

  void append(double sum, double magnitude, int64_t column) const {
    sum += bias_[column];
    if (!is_exact_) {
      node_.append_real(sum, magnitude + std::abs(bias_[column]));
    } else if (stage_.rescale) {
      node_.append_stored(static_cast<double>(rescaled(static_cast<int64_t>(sum), *stage_.rescale, column) +
                                              node_.output().encoding().zero_point));
    } else {
      node_.append_stored(sum);
    }
  }

 private:
  const OutputStage& stage_;
  Evaluation& node_;
  bool is_exact_;
  std::vector<double> bias_;
};

}  // namespace

void evaluate(const Convolution& op, Evaluation& node) {
  const Finisher finisher(op.stage, node);
  const Tensor& weights = node.tensor(1);
  const Shape& shape = node.tensor(0).shape;
  const auto is_bytes = [](const Tensor& tensor) {
    return info(tensor.type).bits == 8 && tensor.encodings.size() == 1;
  };
  if (is_bytes(node.tensor(0)) && is_bytes(weights) && is_bytes(node.output()) && !weights.blocks &&
      !op.stage.rescale) {
    const auto centred = [&](size_t input) {
      std::vector<int16_t> values(node.stored(input).begin(), node.stored(input).end());
      for (int16_t& value : values)
        value = static_cast<int16_t>(value - node.tensor(input).encoding().zero_point);
      return values;
    };
    const double scale = node.tensor(0).encoding().scale * weights.encoding().scale;
    convolution_sums(op, shape, centred(0), weights.shape, centred(1), node.output().shape,
                     [&](std::span<const int64_t> sums) {
                       for (int64_t at = 0; at < std::ssize(sums); ++at)
                         finisher.append(static_cast<double>(sums[at]) * scale, 0, at);
                     });
    return;
  }
  const std::vector<double> x = finisher.operand(0);
  const std::vector<double> w = finisher.operand(1);
  const int64_t depth = weights.shape[2];
  const int64_t outputs = weights.shape[3];
  Shape index(shape.size());
  for (bool more = true; more; more = next_index(index, node.output().shape)) {
    double sum = 0;
    double magnitude = 0;
    for (int64_t tap = 0; tap < weights.shape[0] * weights.shape[1]; ++tap) {
      const int64_t row =
          index[1] * op.stride[0] + tap / weights.shape[1] * op.dilation[0] - op.pad_before[0];
      const int64_t column =
          index[2] * op.stride[1] + tap % weights.shape[1] * op.dilation[1] - op.pad_before[1];
      if (row < 0 || row >= shape[1] || column < 0 || column >= shape[2]) continue;
      const int64_t first = ((index[0] * shape[1] + row) * shape[2] + column) * shape[3] +
                            index[3] / (outputs / op.groups) * depth;
      for (int64_t k = 0; k < depth; ++k) {
        const double product = x[first + k] * w[(tap * depth + k) * outputs + index[3]];
        sum += product;
        magnitude += std::abs(product);
      }
    }
    finisher.append(sum, magnitude, index[3]);
  }
}

void evaluate(const MatMul& op, Evaluation& node) {
  const Finisher finisher(op.stage, node);
  const std::vector<double> a = finisher.operand(0);
  const std::vector<double> b = finisher.operand(1);
  const Shape& shape = node.output().shape;
  const int64_t depth = node.tensor(0).shape.back();
  Shape index(shape.size());
  for (bool more = true; more; more = next_index(index, shape)) {
    Shape corner = index;
    corner.back() = corner.end()[-2] = 0;
    const double* row = &a[broadcast_offset(node.tensor(0).shape, corner) + index.end()[-2] * depth];
    const double* column =
        &b[broadcast_offset(node.tensor(1).shape, corner) + index.back() * (op.transposes_b ? depth : 1)];
    double sum = 0;
    double magnitude = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const double product = row[k] * column[op.transposes_b ? k : k * shape.back()];
      sum += product;
      magnitude += std::abs(product);
    }
    finisher.append(sum, magnitude, index.back());
  }
}

}  // namespace hexlane::reference

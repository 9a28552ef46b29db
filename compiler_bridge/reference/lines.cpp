// The operators that work along an axis or over a window.

#include <algorithm>
#include <cmath>

#include "compiler_bridge/reference/evaluation.h"
#include "compiler_bridge/reference/functions.h"

namespace hexlane::reference {
namespace {

using namespace graph;
using Line = std::vector<double>;

// Rounding errors in a long sum partly cancel, so they grow with the root of its length.
double growth(size_t terms) { return std::max(1.0, std::sqrt(static_cast<double>(terms)) / 16); }

// What `summarise` makes of each line of a tensor that is [outer, length, inner], as [outer, inner].
template <typename Values, typename Summarise>
auto summarise_lines(const Values& values, const Shape& around, Summarise summarise) {
  std::vector<decltype(summarise(values))> summaries;
  summaries.reserve(around[0] * around[2]);
  Values line(around[1]);
  for (int64_t at = 0; at < around[0] * around[2]; ++at) {
    const int64_t first = at / around[2] * around[1] * around[2] + at % around[2];
    for (int64_t step = 0; step < around[1]; ++step) line[step] = values[first + step * around[2]];
    summaries.push_back(summarise(line));
  }
  return summaries;
}

int64_t line_of(int64_t element, const Shape& around) {
  return element / (around[1] * around[2]) * around[2] + element % around[2];
}

// Gathers values one at a time. Plain integers are exact, and wrap.
class Reduction {
 public:
  Reduction(Reduce::Kind kind, bool is_exact) : kind_(kind), is_exact_(is_exact) {}

  void take(double value) {
    using enum Reduce::Kind;
    if (is_exact_) return take_whole(static_cast<int64_t>(value));
    if (count_++ == 0) {
      real_ = value;
    } else if (kind_ == kMax || kind_ == kMin) {
      if (std::isnan(value) || (kind_ == kMax ? value > real_ : value < real_)) real_ = value;
    } else {
      real_ = kind_ == kProduct ? real_ * value : real_ + value;
    }
    sizes_ += std::abs(value);
    logs_ += kind_ == kProduct && value != 0 ? std::abs(std::log2(std::abs(value))) : 0;
  }

  void take_whole(Whole value) {
    using enum Reduce::Kind;
    if (count_++ == 0) {
      whole_ = value;
    } else if (kind_ == kMax || kind_ == kMin) {
      whole_ = kind_ == kMax ? std::max(whole_, value) : std::min(whole_, value);
    } else {
      whole_ = kind_ == kProduct ? low_product(whole_, value) : whole_ + value;
    }
  }

  void append_to(Evaluation& node, int64_t divisor) const {
    using enum Reduce::Kind;
    const double share = 1 / static_cast<double>(divisor);
    if (is_exact_) {
      node.append_whole(wrapped(whole_ / divisor, node.output().type));
    } else if (kind_ == kProduct) {
      // In another order, the partial products could leave the range of fp32.
      const bool may_overflow = logs_ > 126 && !node.gives_nearest();
      node.append_real(
          real_, may_overflow ? NAN : std::abs(real_) * std::max(1.0, static_cast<double>(count_) / 16));
    } else {
      // The sum may overflow before it is divided.
      const double size = sizes_ > kLargestMagnitude ? sizes_ : sizes_ * share;
      node.append_real(real_ * share, kind_ == kMax || kind_ == kMin ? 0 : size * growth(count_));
    }
  }

  int64_t count() const { return count_; }
  int64_t exact_sum() const { return static_cast<int64_t>(whole_); }

 private:
  Reduce::Kind kind_;
  bool is_exact_;
  int64_t count_ = 0;
  double real_ = 0;
  Whole whole_ = 0;
  double sizes_ = 0;
  double logs_ = 0;
};

// TOSA's, which is a little above the true one.
Rescale reciprocal_of(int64_t count) {
  int32_t bits = 0;
  while ((int64_t{1} << bits) < count) ++bits;
  return {{static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count)}, {30 + bits}};
}

bool is_plain(const Evaluation& node) {
  return node.tensor(0).format().is_plain() && node.output().format().is_plain();
}

}  // namespace

void evaluate(const Pool& op, Evaluation& node) {
  const Shape& shape = node.tensor(0).shape;
  const bool is_stored = op.is_exact_average();
  const Line x = is_stored ? node.stored(0) : node.reals(0);
  Shape index(shape.size());
  for (bool more = true; more; more = next_index(index, node.output().shape)) {
    Reduction window(op.kind == Pool::Kind::kMax ? Reduce::Kind::kMax : Reduce::Kind::kSum,
                     is_stored || is_plain(node));
    int64_t with_padding = 0;
    for (int64_t tap = 0; tap < op.window[0] * op.window[1]; ++tap) {
      const int64_t row = index[1] * op.stride[0] - op.pad_before[0] + tap / op.window[1];
      const int64_t column = index[2] * op.stride[1] - op.pad_before[1] + tap % op.window[1];
      if (row < shape[1] + op.pad_after[0] - op.overhang[0] &&
          column < shape[2] + op.pad_after[1] - op.overhang[1])
        ++with_padding;
      if (row >= 0 && row < shape[1] && column >= 0 && column < shape[2])
        window.take(x[((index[0] * shape[1] + row) * shape[2] + column) * shape[3] + index[3]]);
    }
    const int64_t divisor = op.counts_padding ? with_padding : window.count();
    if (op.kind == Pool::Kind::kCentredAverage) {
      const int64_t sum = window.exact_sum() - window.count() * node.tensor(0).encoding().zero_point;
      const int64_t mean = rescaled(sum, reciprocal_of(divisor), 0);
      node.append_stored(static_cast<double>(mean + node.output().encoding().zero_point));
    } else if (is_stored) {
      node.append_stored(std::round(static_cast<double>(window.exact_sum()) / static_cast<double>(divisor)));
    } else {
      window.append_to(node, op.kind == Pool::Kind::kMax ? 1 : divisor);
    }
  }
}

void evaluate(const Scatter&, Evaluation& node) {
  const Shape& shape = node.output().shape;
  const int64_t per_batch = node.tensor(1).shape[1];
  const auto scattered = [&](auto result, const auto& updates) {
    int64_t row = 0;
    for (const double index : node.stored(1)) {
      if (index >= 0 && index < static_cast<double>(shape[1])) {
        std::copy_n(updates.begin() + row * shape[2], shape[2],
                    result.begin() + (row / per_batch * shape[1] + static_cast<int64_t>(index)) * shape[2]);
      }
      ++row;
    }
    return result;
  };
  if (info(node.output().type).bits == 64) {
    for (const Whole value : scattered(node.wholes(0), node.wholes(2))) node.append_whole(value);
  } else {
    for (const double value : scattered(node.stored(0), node.stored(2))) node.append_stored(value);
  }
}

void evaluate(const Reduce& op, Evaluation& node) {
  const Tensor& input = node.tensor(0);
  std::vector<Reduction> results(node.output().elements(), Reduction(op.kind, is_plain(node)));
  Shape index(input.shape.size());
  const auto next_result = [&]() -> Reduction& {
    Reduction& result = results[broadcast_offset(node.output().shape, index)];
    next_index(index, input.shape);
    return result;
  };
  if (is_plain(node)) {
    for (const Whole value : node.wholes(0)) next_result().take_whole(value);
  } else {
    for (const double value : node.reals(0)) next_result().take(value);
  }
  for (const Reduction& result : results)
    result.append_to(node, op.kind == Reduce::Kind::kMean ? result.count() : 1);
}

void evaluate(const ArgMax& op, Evaluation& node) {
  const Shape around = around_axes(node.tensor(0).shape, op.axis, op.axis + 1);
  const auto is_nan = [](auto value) { return std::isnan(static_cast<double>(value)); };
  const auto find = [&](const auto& line) {
    size_t best = 0;
    for (size_t at = 1; at < line.size(); ++at) {
      // As in NumPy, a NaN beats every number.
      const bool ties = line[at] == line[best] || (is_nan(line[at]) && is_nan(line[best]));
      const bool beats = is_nan(line[at]) || (op.finds_least ? line[at] < line[best] : line[at] > line[best]);
      if (ties ? op.takes_last : beats) best = at;
    }
    return static_cast<double>(best);
  };
  const Line indices = info(node.tensor(0).type).bits == 64 ? summarise_lines(node.wholes(0), around, find)
                                                            : summarise_lines(node.stored(0), around, find);
  for (const double index : indices) node.append_stored(index);
}

void evaluate(const Norm& op, Evaluation& node) {
  struct Moments {
    double mean = 0;
    double gain = 0;
    double size = 0;
  };
  const Shape& shape = node.output().shape;
  const Shape around = around_axes(shape, op.first_axis, op.end_axis);
  const Line x = node.reals(0);
  const auto moments = summarise_lines(x, around, [&](const Line& line) {
    const auto count = static_cast<double>(line.size());
    double drift = 0;
    for (const double value : line) drift += value - line[0];
    const double mean = op.centres ? line[0] + drift / count : 0;
    double squares = 0;
    for (const double value : line) squares += (value - mean) * (value - mean);
    const double variance = squares / count + op.epsilon;
    return Moments{mean, variance == 0 ? 0 : 1 / std::sqrt(variance),
                   squares > kLargestMagnitude ? HUGE_VAL : std::abs(mean) + std::sqrt(squares / count)};
  });
  const Line scale = node.input_count() > 1 ? node.reals(1) : Line();
  const Line shift = node.input_count() > 2 ? node.reals(2) : Line();
  Shape index(shape.size());
  for (int64_t at = 0; at < std::ssize(x); ++at, next_index(index, shape)) {
    const Moments& line = moments[line_of(at, around)];
    const double gain =
        line.gain * (scale.empty() ? 1 : scale[broadcast_offset(node.tensor(1).shape, index)]);
    const double offset = shift.empty() ? 0 : shift[broadcast_offset(node.tensor(2).shape, index)];
    node.append_real((x[at] - line.mean) * gain + offset,
                     (std::abs(x[at]) + line.size) * std::abs(gain) * growth(around[1]) + std::abs(offset));
  }
}

void evaluate(const Softmax& op, Evaluation& node) {
  const Shape around = around_axes(node.output().shape, op.axis, op.axis + 1);
  const Line x = node.reals(0);
  const auto totals = summarise_lines(x, around, [&](const Line& line) {
    const double greatest = std::ranges::max(line);
    double sum = 0;
    for (const double value : line) sum += std::exp(op.beta * (value - greatest));
    return std::pair(greatest, std::log(sum));
  });
  for (int64_t at = 0; at < std::ssize(x); ++at) {
    const auto [greatest, log_of_sum] = totals[line_of(at, around)];
    const double log = op.beta * (x[at] - greatest) - log_of_sum;
    const double size = std::isinf(log) ? 0 : growth(around[1]) + std::abs(log);
    node.append_real(op.takes_log ? log : std::exp(log), op.takes_log ? size : size * std::exp(log));
  }
}

void evaluate(const Interpolate& op, Evaluation& node) {
  const Shape from = around_axes(node.tensor(0).shape, op.axis, op.axis + 1);
  const Shape to = around_axes(node.output().shape, op.axis, op.axis + 1);
  const Line x = node.reals(0);
  Shape index(to.size());
  for (bool more = true; more; more = next_index(index, to)) {
    Reduction sum(Reduce::Kind::kSum, is_plain(node));
    for (int64_t tap = index[1] * op.taps; tap < (index[1] + 1) * op.taps; ++tap)
      sum.take(op.weights[tap] * x[(index[0] * from[1] + op.sources[tap]) * from[2] + index[2]]);
    sum.append_to(node, 1);
  }
}

}  // namespace hexlane::reference

#include "compiler_bridge/reference/convolution_sums.h"

#include <algorithm>

#include "compiler_bridge/reference/evaluation.h"
#include "isa/support/integers.h"

// The compiler's own vectors, for the host that it finds itself on.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define HEXLANE_FOR_EACH_HOST __attribute__((target_clones("avx2", "default")))
#else
#define HEXLANE_FOR_EACH_HOST
#endif

namespace hexlane::reference {
namespace {

constexpr int64_t kRows = 4;
constexpr int64_t kHostVectorBytes = 32;
constexpr int64_t kNarrowGroup = 8;
constexpr int64_t kPatchElements = 1 << 17;  // Gathered at once.

template <typename Number>
constexpr int64_t kColumns = 2 * kHostVectorBytes / sizeof(Number);

template <typename Number>
using Tile = std::array<std::array<Number, kColumns<Number>>, kRows>;

template <typename Number>
using TileRows = std::array<const Number*, kRows>;

struct Matrix {
  const double* values;
  int64_t row_step;
  int64_t column_step = 1;
};

// kRows rows, times a panel that is [depth][kColumns].
template <typename Lanes, typename Number>
[[gnu::always_inline]] inline Tile<Number> sum_tile(const TileRows<Number>& rows, const Number* panel,
                                                    int64_t depth) {
  Lanes sums[kRows][2] = {};
  for (int64_t k = 0; k < depth; ++k, panel += kColumns<Number>) {
    Lanes left;
    Lanes right;
    std::memcpy(&left, panel, sizeof left);
    std::memcpy(&right, panel + kColumns<Number> / 2, sizeof right);
    for (int64_t row = 0; row < kRows; ++row) {
      sums[row][0] += rows[row][k] * left;
      sums[row][1] += rows[row][k] * right;
    }
  }
  Tile<Number> tile;
  std::memcpy(&tile, sums, sizeof tile);
  return tile;
}

HEXLANE_FOR_EACH_HOST Tile<double> multiply_tile(const TileRows<double>& rows, const double* panel,
                                                 int64_t depth) {
  using Doubles = double __attribute__((vector_size(kHostVectorBytes)));
  return sum_tile<Doubles>(rows, panel, depth);
}

HEXLANE_FOR_EACH_HOST Tile<float> multiply_tile(const TileRows<float>& rows, const float* panel,
                                                int64_t depth) {
  using Floats = float __attribute__((vector_size(kHostVectorBytes)));
  return sum_tile<Floats>(rows, panel, depth);
}

// The second operand of a product, laid out once for all the rows that it meets.
template <typename Number>
class Panels {
 public:
  Panels(Matrix b, int64_t depth, int64_t columns)
      : depth_(depth), columns_(columns), values_(depth * round_up(columns, kWidth)) {
    for (int64_t column = 0; column < columns; column += kWidth) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t at = 0; at < std::min(kWidth, columns - column); ++at) {
          values_[column * depth + k * kWidth + at] =
              static_cast<Number>(b.values[k * b.row_step + (column + at) * b.column_step]);
        }
      }
    }
  }

  // `a` is dense, [rows][depth]. The rows of the result are `pitch` apart.
  void multiply(const Number* a, int64_t rows, double* result, int64_t pitch) const {
    for (int64_t column = 0; column < columns_; column += kWidth) {
      for (int64_t row = 0; row < rows; row += kRows) {
        TileRows<Number> starts{};
        for (int64_t at = 0; at < kRows; ++at) starts[at] = a + std::min(row + at, rows - 1) * depth_;
        const Tile<Number> tile = multiply_tile(starts, &values_[column * depth_], depth_);
        for (int64_t at = 0; at < std::min(kRows, rows - row); ++at)
          std::copy_n(tile[at].begin(), std::min(kWidth, columns_ - column),
                      result + (row + at) * pitch + column);
      }
    }
  }

 private:
  static constexpr int64_t kWidth = kColumns<Number>;

  int64_t depth_;
  int64_t columns_;
  std::vector<Number> values_;
};

template <typename Number>
class Convolver {
 public:
  Convolver(const graph::Convolution& op, Array x, Array weights, const Shape& result)
      : op_(op), x_(x), weights_(weights), result_(result), sums_(element_count(result)) {}

  std::vector<double> run() {
    if (op_.groups > 1 && outputs() / op_.groups < kNarrowGroup) {
      sum_narrow_groups();
    } else {
      for (int64_t group = 0; group < op_.groups; ++group) sum_group(group);
    }
    return std::move(sums_);
  }

 private:
  int64_t taps() const { return weights_.shape[0] * weights_.shape[1]; }
  int64_t depth() const { return weights_.shape[2]; }
  int64_t outputs() const { return weights_.shape[3]; }
  int64_t positions() const { return std::ssize(sums_) / outputs(); }

  // The channels of x under one tap at one position of the result; zeros in the padding.
  const double* pixel(int64_t position, int64_t tap) const {
    const int64_t row = position / result_[2] % result_[1] * op_.stride[0] +
                        tap / weights_.shape[1] * op_.dilation[0] - op_.pad_before[0];
    const int64_t column =
        position % result_[2] * op_.stride[1] + tap % weights_.shape[1] * op_.dilation[1] - op_.pad_before[1];
    if (row < 0 || row >= x_.shape[1] || column < 0 || column >= x_.shape[2]) return padding_.data();
    const int64_t image = position / (result_[1] * result_[2]);
    return &x_.values[((image * x_.shape[1] + row) * x_.shape[2] + column) * x_.shape[3]];
  }

  void sum_group(int64_t group) {
    const int64_t length = taps() * depth();
    const int64_t columns = outputs() / op_.groups;
    const int64_t at_once = std::min(positions(), round_up(ceil_div(kPatchElements, length), kRows));
    const Panels<Number> panels({&weights_.values[group * columns], outputs()}, length, columns);
    std::vector<Number> patches(at_once * length);
    for (int64_t first = 0; first < positions(); first += at_once) {
      const int64_t count = std::min(at_once, positions() - first);
      for (int64_t at = 0; at < count * taps(); ++at)
        std::copy_n(pixel(first + at / taps(), at % taps()) + group * depth(), depth(),
                    &patches[at * depth()]);
      panels.multiply(patches.data(), count, &sums_[first * outputs() + group * columns], outputs());
    }
  }

  void sum_narrow_groups() {
    const int64_t columns = outputs();
    std::vector<int64_t> first_channel(columns);
    for (int64_t output = 0; output < columns; ++output)
      first_channel[output] = output / (columns / op_.groups) * depth();
    for (int64_t position = 0; position < positions(); ++position) {
      double* sums = &sums_[position * columns];
      const double* weights = weights_.values.data();
      for (int64_t tap = 0; tap < taps(); ++tap) {
        const double* channels = pixel(position, tap);
        for (int64_t k = 0; k < depth(); ++k, weights += columns) {
          for (int64_t output = 0; output < columns; ++output)
            sums[output] = static_cast<Number>(
                sums[output] + static_cast<Number>(channels[first_channel[output] + k] * weights[output]));
        }
      }
    }
  }

  const graph::Convolution& op_;
  Array x_;
  Array weights_;
  const Shape& result_;
  std::vector<double> sums_;
  std::vector<double> padding_ = std::vector<double>(x_.shape[3]);
};

}  // namespace

std::vector<double> sums_of(const graph::Convolution& op, Array x, Array weights, const Shape& result) {
  return Convolver<double>(op, x, weights, result).run();
}

std::vector<double> float_sums_of(const graph::Convolution& op, Array x, Array weights, const Shape& result) {
  return Convolver<float>(op, x, weights, result).run();
}

std::vector<double> sums_of(const graph::MatMul& op, Array a, Array b, const Shape& result) {
  const int64_t rows = result.end()[-2];
  const int64_t columns = result.back();
  const int64_t depth = a.shape.back();
  std::vector<double> sums(element_count(result));
  for (int64_t first = 0; first < std::ssize(sums); first += rows * columns) {
    const Shape corner = index_of(first, result);
    const double* right = &b.values[broadcast_offset(b.shape, corner)];
    Panels<double>(op.transposes_b ? Matrix{right, 1, depth} : Matrix{right, columns}, depth, columns)
        .multiply(&a.values[broadcast_offset(a.shape, corner)], rows, &sums[first], columns);
  }
  return sums;
}

}  // namespace hexlane::reference

// A layer norm of bytes, four rows at a time: exact integer sums, one reciprocal root for all four, then the
// scaling in fp32.

#include <cmath>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/lanes/unsigned_bytes.h"
#include "compiler_bridge/kernels/rows/row_kernel.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kGroup = 4;
constexpr int64_t kTableVectors = 8;      // For each vector of a row: four of gains, then four of offsets.
constexpr int64_t kLongestRow = 1 << 16;  // Keeps a sum of squares within 32 bits.
constexpr double kLeastVariance = 1e-12;

using PerRow = std::array<Vector, kGroup>;

// Lane i of the result is the sum of all the lanes of row i mod 4.
Vector sum_each_row(KernelBuilder& builder, const PerRow& rows) {
  const auto merge = [&](Vector first, Vector second, int64_t bytes) {
    const Pair swapped = builder.pair(Op::kVshuff, {second, first, builder.constant(bytes)});
    return builder.vector(Op::kVaddW, {swapped.low(), swapped.high()});
  };
  const Vector front = merge(rows[0], rows[1], 4);
  Vector sums = merge(front, merge(rows[2], rows[3], 4), 8);
  for (int64_t bytes = 4 * kGroup; bytes < builder.vector_bytes(); bytes *= 2) {
    sums = builder.vector(Op::kVaddW, {sums, builder.vector(Op::kVror, {sums, builder.constant(bytes)})});
  }
  return sums;
}

// The inverse layout: row i gets lane i in all of its lanes.
PerRow spread_to_rows(KernelBuilder& builder, Vector lanes) {
  const auto split = [&](Vector both, int64_t bytes) {
    return builder.pair(Op::kVshuff, {both, both, builder.constant(bytes)});
  };
  const Pair halves = split(lanes, 8);
  const Pair front = split(halves.low(), 4);
  const Pair back = split(halves.high(), 4);
  return {front.low(), front.high(), back.low(), back.high()};
}

class ByteNormKernel final : public WholeRowKernel {
 public:
  ByteNormKernel(const KernelContext& context, const graph::Norm& op) : WholeRowKernel(context) {
    const graph::Tensor input = context.input(0);
    const Encoding to = unsigned_encoding(context.output());
    length_ = element_count(Shape(input.shape.begin() + op.first_axis, input.shape.end()));
    epsilon_ = std::clamp(op.epsilon / std::pow(input.encoding().scale, 2), kLeastVariance, 1e30);
    signed_input_ = is_signed(input);
    signed_output_ = is_signed(context.output());

    const std::vector<double> scale = context.parameter(1, length_, 1);
    const std::vector<double> shift = context.parameter(2, length_, 0);
    Bytes table;
    for (int64_t first = 0; first < length_; first += bytes_) {
      append_widened_lanes<float>(table, first, length_, bytes_,
                                  [&](int64_t at) { return scale[at] / to.scale; });
      append_widened_lanes<float>(table, first, length_, bytes_, [&](int64_t at) {
        return shift[at] / to.scale + static_cast<double>(to.zero_point);
      });
    }
    set_operands(context, length_, kGroup, std::move(table));
  }

  std::optional<double> cycles(const Shape& size) const override {
    return static_cast<double>(interval_ *
                               (ceil_div(size[0], kGroup) * (100 + 60 * ceil_div(length_, bytes_)) + 24));
  }

 private:
  void build(KernelBuilder& builder, int64_t rows, KernelBuilder::Walk input, Address table,
             KernelBuilder::Walk output) const override {
    builder.repeat(rows / kGroup, 1,
                   {{input.start, kGroup * length_}, {table, 0}, {output.start, kGroup * length_}},
                   [&](std::span<const Address> at) { normalise(builder, at[0], at[1], at[2], kGroup); });
    const int64_t done = rows / kGroup * kGroup * length_;
    if (rows % kGroup != 0) normalise(builder, input.start + done, table, output.start + done, rows % kGroup);
  }

  struct Sums {
    Vector values;
    Vector squares;
  };

  // A row's normalised values are x * gain + offset.
  struct Standardisation {
    Floats gain;
    Floats offset;
  };

  int64_t whole_chunks() const { return length_ / bytes_; }
  int64_t tail_bytes() const { return length_ % bytes_; }

  Sums sum_rows(KernelBuilder& builder, Address x, int64_t rows) const {
    PerRow values;
    PerRow squares;
    for (Vector& sum : values) sum = builder.splat(Op::kVsplatW, 0);
    for (Vector& sum : squares) sum = builder.splat(Op::kVsplatW, 0);
    const Scalar ones = builder.constant(0x01010101);
    const auto add_chunk = [&](Address at, int64_t bytes, const SignFlip& flip) {
      for (int64_t row = 0; row < rows; ++row) {
        const Vector chunk = flip(builder.load(at + row * length_, bytes));
        builder.emit(Op::kVrmpyrUbAcc, {values[row], chunk, ones});
        builder.emit(Op::kVaddW, {squares[row], squares[row], builder.vector(Op::kVrmpyUb, {chunk, chunk})});
      }
    };
    const SignFlip flip(builder, signed_input_);
    builder.repeat(whole_chunks(), 4, {{x, bytes_}},
                   [&](std::span<const Address> at) { add_chunk(at[0], bytes_, flip); });
    if (tail_bytes() > 0)
      add_chunk(x + whole_chunks() * bytes_, tail_bytes(), SignFlip(builder, signed_input_, tail_bytes()));
    const Vector value_sums = sum_each_row(builder, values);
    return {value_sums, sum_each_row(builder, squares)};
  }

  // The sums are moved to the nearest whole mean in integers, so that no precision is lost to cancellation.
  Standardisation standardise(KernelBuilder& builder, const Sums& sums) const {
    const auto real = [&](Vector words) { return Floats::from({&builder, words}); };
    const Floats per_element = Floats::all(builder, 1 / static_cast<double>(length_));
    const Vector centre = (real(sums.values) * per_element).rounded().lanes;
    const auto less_times_centre = [&](Vector from, Vector factor) {
      return builder.vector(Op::kVsubW, {from, builder.vector(Op::kVmpyieW, {factor, centre})});
    };
    const Vector rest = less_times_centre(sums.values, builder.splat(Op::kVsplatW, length_));
    const Vector squares = less_times_centre(sums.squares, builder.vector(Op::kVaddW, {sums.values, rest}));
    const Floats drift = real(rest) * per_element;
    const Floats variance = real(squares) * per_element - drift * drift;
    const Floats gain = tame_reciprocal_root(variance + epsilon_, Accuracy::kQuick);
    const Floats mean = real(centre) + drift;
    return {gain, -mean * gain};
  }

  void normalise(KernelBuilder& builder, Address x, Address table, Address y, int64_t rows) const {
    const Standardisation standard = standardise(builder, sum_rows(builder, x, rows));
    const PerRow gains = spread_to_rows(builder, standard.gain.lanes);
    const PerRow offsets = spread_to_rows(builder, standard.offset.lanes);
    const SignFlip flip(builder, signed_input_ || signed_output_);
    const auto lanes = [&](Vector vector) { return Floats{&builder, vector}; };
    const auto scale_chunk = [&](std::span<const Address> at, int64_t bytes) {
      std::array<Vector, kTableVectors> learned;
      for (int64_t part = 0; part < kTableVectors; ++part)
        learned[part] = builder.load(at[1] + part * bytes_);
      for (int64_t row = 0; row < rows; ++row) {
        const Vector chunk = builder.load(at[0] + row * length_, bytes);
        Quarters words = widen(builder, signed_input_ ? flip(chunk) : chunk);
        for (size_t part = 0; part < words.size(); ++part) {
          const Floats normal =
              multiply_add(Floats::from({&builder, words[part]}), lanes(gains[row]), lanes(offsets[row]));
          words[part] = multiply_add(normal, lanes(learned[part]), lanes(learned[part + 4])).rounded().lanes;
        }
        const Vector result = saturate_to_bytes(builder, words);
        builder.store(at[2] + row * length_, signed_output_ ? flip(result) : result, bytes);
      }
    };
    builder.repeat(whole_chunks(), 1, {{x, bytes_}, {table, kTableVectors * bytes_}, {y, bytes_}},
                   [&](std::span<const Address> at) { scale_chunk(at, bytes_); });
    const int64_t done = whole_chunks() * bytes_;
    if (tail_bytes() > 0)
      scale_chunk(std::array{x + done, table + kTableVectors * done, y + done}, tail_bytes());
  }

  int64_t length_ = 0;
  double epsilon_ = 0;  // In squared input steps.
  bool signed_input_ = false;
  bool signed_output_ = false;
};

}  // namespace

Kernel make_byte_norm(const KernelContext& context, const graph::Norm& op) {
  const Shape shape = context.input(0).shape;
  const Shape around = graph::around_axes(shape, op.first_axis, op.end_axis);
  const Shape row(shape.begin() + op.first_axis, shape.end());
  bool applies = op.centres && around[1] <= kLongestRow && around[2] == 1 &&
                 is_quantised_byte(context.input(0)) && is_quantised_byte(context.output());
  for (size_t at = 1; at < context.node.inputs.size(); ++at) {
    const graph::Tensor parameter = context.input(at);
    applies &= parameter.is_constant && parameter.elements() == around[1] &&
               graph::with_rank(parameter.shape, row.size()) == graph::with_rank(row, parameter.shape.size());
  }
  return applies ? std::make_unique<ByteNormKernel>(context, op) : nullptr;
}

}  // namespace hexlane::kernels

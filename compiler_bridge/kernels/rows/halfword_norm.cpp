// A layer or RMS norm of 16-bit integers or of fp16, in fp32: a pass for the mean, one for the squares about
// it, and one to scale, with the learned gains and offsets and the result's encoding in one table.

#include <cmath>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/rows/narrow_lanes.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kLongestNormRow = 8192;  // Keeps the sum of a flat row of fp16 exact.
constexpr int64_t kNormTableVectors = 4;   // For each piece: the gains, even and odd, and then the offsets.

// An unsigned halfword below this one is the fp32 2^23 higher.
constexpr int32_t kAboveHalfword = 0x4b00;

struct NormFacts {
  graph::Format from;
  graph::Format to;
  int64_t length;
  double epsilon;  // In squared input steps.
  bool centres;
  bool has_offsets;
};

class HalfwordNorm {
 public:
  HalfwordNorm(KernelBuilder& builder, const NormFacts& facts) : builder_(builder), facts_(facts) {}

  void operator()(RowGroup& rows) const {
    std::vector<RowWords> given;
    std::optional<Floats> drift;
    if (facts_.centres && facts_.from.is_float()) given = {float_means(rows).bits()};
    if (facts_.centres && !facts_.from.is_float()) {
      // Distances from the nearest whole mean are exact. It is `drift` below the true one.
      const Words sums = integer_sums(rows);
      const Words centres = (Floats::from(sums) * per_element()).rounded();
      drift = Floats::from(sums - centres * facts_.length) * per_element();
      given = {centres + as_float_bits(0)};
    }
    const Floats squares = sum_squares(rows, given);
    const Floats variances = drift ? squares * per_element() - *drift * *drift : squares * per_element();
    const Floats gains = tame_reciprocal_root(variances + facts_.epsilon, Accuracy::kPrecise);
    given.push_back(gains.bits());
    if (drift) given.push_back((-*drift * gains).bits());
    rows.for_each_row(given, [&](const Row& row) {
      row.for_each_piece([&](const RowPiece& piece) { scale(piece, row); });
    });
  }

 private:
  double per_element() const { return 1 / static_cast<double>(facts_.length); }

  int64_t as_float_bits(int64_t stored) const {
    return (kAboveHalfword << 16) + stored + unsigned_offset(facts_.from);
  }

  Floats float_means(RowGroup& rows) const {
    const RowWords sums = rows.fold(Op::kVaddSf, 4, {}, [&](const Row& row) {
      Vector sum;
      row.for_each_piece([&](const RowPiece& piece) {
        const HalvesAsFloats x = widen_fp16(builder_, piece.load(piece.input));
        piece.accumulate(sum, Op::kVaddSf, (x[0] + x[1]).lanes);
      });
      return sum;
    });
    // Rounding off the last three bits makes the mean of a flat row exact.
    return Floats::from_bits(((Floats::from_bits(sums) * per_element()).bits() + 4) & -8);
  }

  RowWords integer_sums(RowGroup& rows) const {
    const bool is_signed = unsigned_offset(facts_.from) != 0;
    return rows.fold(Op::kVaddW, 4, {}, [&](const Row& row) {
      Pair sums;
      row.for_each_piece([&](const RowPiece& piece) {
        const Vector x = piece.load(piece.input);
        if (piece.is_first) {
          sums = builder_.pair(is_signed ? Op::kVsxtH : Op::kVzxtUh, {x});
        } else {
          builder_.emit(is_signed ? Op::kVmpyHAcc : Op::kVmpyUhAcc,
                        {sums, x, builder_.invariant(in_each_half(1))});
        }
      });
      return builder_.vector(Op::kVaddW, {sums.low(), sums.high()});
    });
  }

  // From the row's centre, which is the first thing given if the norm centres, and zero otherwise.
  HalvesAsFloats distances(const RowPiece& piece, const Row& row) const {
    Words x{&builder_, piece.load(piece.input)};
    const auto from = [](const HalvesAsFloats& values, Words centre) {
      return HalvesAsFloats{values[0] - Floats::from_bits(centre), values[1] - Floats::from_bits(centre)};
    };
    if (facts_.from.is_float()) {
      const HalvesAsFloats values = widen_fp16(builder_, x.lanes);
      return facts_.centres ? from(values, row.given[0]) : values;
    }
    if (unsigned_offset(facts_.from) != 0) x = x ^ in_each_half(INT16_MIN);
    const Words above = x.like(in_each_half(kAboveHalfword));
    return from(
        {Floats::from_bits(above.with(Op::kVshuffeH, x)), Floats::from_bits(above.with(Op::kVshuffoH, x))},
        facts_.centres ? row.given[0] : x.like(as_float_bits(facts_.from.zero_point())));
  }

  Floats sum_squares(RowGroup& rows, const std::vector<RowWords>& centres) const {
    return Floats::from_bits(rows.fold(Op::kVaddSf, 4, centres, [&](const Row& row) {
      std::array<Vector, 2> sums;
      row.for_each_piece([&](const RowPiece& piece) {
        const HalvesAsFloats x = distances(piece, row);
        for (size_t half = 0; half < x.size(); ++half) {
          const Vector inside = piece.masked_half(half, x[half]).lanes;
          piece.accumulate_product(sums[half], Op::kVmpySf, Op::kVmpySfAcc, inside, inside);
        }
      });
      return builder_.vector(Op::kVaddSf, {sums[0], sums[1]});
    }));
  }

  void scale(const RowPiece& piece, const Row& row) const {
    const size_t gain_at = facts_.centres ? 1 : 0;
    const Floats gain = Floats::from_bits(row.given[gain_at]);
    const auto learned = [&](size_t vector) {
      return Floats{&builder_,
                    builder_.load(piece.table + static_cast<int64_t>(vector) * builder_.vector_bytes())};
    };
    HalvesAsFloats y = distances(piece, row);
    for (size_t half = 0; half < y.size(); ++half) {
      const Floats normal = row.given.size() > gain_at + 1
                                ? multiply_add(y[half], gain, Floats::from_bits(row.given.back()))
                                : y[half] * gain;
      const Floats own_gain = learned(half);
      y[half] = facts_.has_offsets ? learned(2 + half) : normal * own_gain;
      if (facts_.has_offsets) builder_.emit(Op::kVmpySfAcc, {y[half].lanes, normal.lanes, own_gain.lanes});
    }
    if (facts_.to.is_float()) {
      piece.store(narrow_to_fp16(y));
    } else {
      const Op narrow = facts_.to.type == DataType::kU16 ? Op::kVnarrowUh : Op::kVsatH;
      piece.store(builder_.vector(narrow, {y[1].rounded().lanes, y[0].rounded().lanes, Ref{}}));
    }
  }

  KernelBuilder& builder_;
  NormFacts facts_;
};

// Whether the learned inputs are constants with a value for each element of a row.
bool has_tabular_parameters(const KernelContext& context, const graph::Norm& op) {
  const Shape shape = context.input(0).shape;
  Shape row = shape;
  std::fill_n(row.begin(), op.first_axis, 1);
  return std::ranges::all_of(std::span(context.node.inputs).subspan(1), [&](graph::TensorId id) {
    const graph::Tensor& parameter = context.graph.tensors[id];
    return parameter.is_constant && graph::with_rank(parameter.shape, shape.size()) == row;
  });
}

}  // namespace

Kernel make_halfword_norm(const KernelContext& context, const graph::Norm& op) {
  const graph::Format from = context.input(0).format();
  const graph::Format to = context.output().format();
  const auto length = row_length(context, op.first_axis, op.end_axis);
  const auto suits = [](const graph::Format& format) {
    return format.type == DataType::kF16 || is_quantised_halfword(format);
  };
  if (!length || *length > kLongestNormRow || !suits(from) || !suits(to) ||
      !has_tabular_parameters(context, op))
    return nullptr;

  const int64_t bytes = context.machine.vector.bytes;
  const std::vector<double> gains = context.parameter(1, *length, 1);
  const std::vector<double> offsets = context.parameter(2, *length, 0);
  RowProgram program{
      .length = *length, .packets = op.centres ? 10.0 : 8.0, .table_step = kNormTableVectors * bytes};
  for (int64_t first = 0; first < *length; first += bytes / 2) {
    for (int64_t vector = 0; vector < kNormTableVectors; ++vector) {
      for (int64_t at = first + vector % 2; at < first + bytes / 2; at += 2) {
        const int64_t inside = std::min(at, *length - 1);
        const double entry = vector < 2 ? gains[inside] / to.scale()
                                        : offsets[inside] / to.scale() + static_cast<double>(to.zero_point());
        append_as(program.table, static_cast<float>(entry));
      }
    }
  }
  const NormFacts facts{
      from,
      to,
      *length,
      std::clamp(op.epsilon / std::pow(from.scale(), 2), kLeastFloatVariance, 1 / kLeastFloatVariance),
      op.centres,
      context.node.inputs.size() > 2 || to.zero_point() != 0};
  program.prepare = [facts](KernelBuilder& builder, Address) { return HalfwordNorm(builder, facts); };
  return make_row_kernel(context, std::move(program));
}

}  // namespace hexlane::kernels

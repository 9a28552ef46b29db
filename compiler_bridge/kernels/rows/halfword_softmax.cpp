// A softmax of 16-bit integers or of fp16. An exponent in fixed point, read as the bits of an fp32, is 2^x at
// whole numbers and a straight line between them; the curve's distance from that line is small enough to work
// out in 16-bit lanes. The weights are summed as fp32, and wait in the result's place, as 16 bits, for their
// factor.

#include <cmath>
#include <numbers>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/rows/narrow_lanes.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kLongestHalfwordRow = 8192;
constexpr double kMostHalfwordSteps = 66000;  // In a probability of 1.
constexpr double kLeastOctavesAStep = 0x1p-30;
constexpr double kMostOctavesAStep = 32;
constexpr int kMantissaBits = 23;
constexpr int kBelowUpperHalf = kMantissaBits - 16;

// Minimax fits in Q18, from the constant term up, of (2^f - 1 - f) / (u^2 - 1) in u = 2 f - 1. With their
// rounding, they give 2^f within 1.2e-4 and 8e-6 of itself.
constexpr std::array<int64_t, 2> kQuickSagFit{22525, 2565};
constexpr std::array<int64_t, 3> kSagFit{22489, 2593, 222};
constexpr int kSagBits = 18;

// `straight` holds the bits of 2^n (1 + f), and the halfwords of `fractions` hold f. Gives 2^(n + f).
HalvesAsFloats bend(Pair straight, Words fractions, std::span<const int64_t> fit) {
  KernelBuilder& builder = *fractions.builder;
  const auto all = [&](int64_t value) { return fractions.like(in_each_half(value)); };
  const Words u = fractions ^ all(INT16_MIN);
  Words sum = all(fit.back());
  for (size_t at = fit.size() - 1; at-- > 0;)
    sum = sum.with(Op::kVmpyHRndSat, u).with(Op::kVaddH, all(fit[at]));
  const Words sag = u.with(Op::kVmpyHRndSat, u).with(Op::kVaddH, all(INT16_MIN)).with(Op::kVmpyHRndSat, sum);
  builder.emit(Op::kVmpyHAcc, {straight, sag.lanes, all(1 << (kMantissaBits - kSagBits)).lanes});
  return {Floats{&builder, straight.low()}, Floats{&builder, straight.high()}};
}

// The sum of each row's weights, each of which `weigh` also stores.
Floats sum_weights(RowGroup& rows, RowWords greatest,
                   const std::function<HalvesAsFloats(const RowPiece&, Words)>& weigh) {
  const RowWords sums = rows.fold(Op::kVaddSf, 4, {greatest}, [&](const Row& row) {
    Vector sum;
    row.for_each_piece([&](const RowPiece& piece) {
      const HalvesAsFloats weights = weigh(piece, row.given[0]);
      const Floats even = piece.masked_half(0, weights[0]);
      piece.accumulate(sum, Op::kVaddSf, (even + piece.masked_half(1, weights[1])).lanes);
    });
    return sum;
  });
  greatest.builder->order_accesses();
  return Floats::from_bits(sums);
}

// The greatest element weighs exactly 65,535, and every other weight is rounded by half a step of the result
// times the greatest share. That leaves room for the fit's error, which counts only where the other shares
// are large.
class IntegerSoftmax {
 public:
  IntegerSoftmax(KernelBuilder& builder, DataType from, const graph::Format& to, double octaves_a_step,
                 bool is_steady)
      : builder_(builder),
        from_(from),
        to_(to),
        octaves_a_step_(octaves_a_step),
        fraction_shift_(builder.constant(kBelowUpperHalf)),
        result_shift_(builder.constant(kFactorBits - 16)) {
    // The slope has to fit a word, so long steps are counted in parts.
    while (slope() > INT32_MAX) ++parts_bits_;
    if (!is_steady) return;
    steady_ = {Words{&builder, splat_apart(builder, Op::kVsplatH, farthest())},
               Words{&builder, splat_apart(builder, Op::kVsplatW, -slope())},
               constant_apart(builder, parts_bits_)};
  }

  void operator()(RowGroup& rows) const {
    const Floats sums =
        sum_weights(rows, find_row_maxima(rows, from_),
                    [&](const RowPiece& piece, Words greatest) { return weigh(piece, greatest); });
    const Floats factors =
        tame_reciprocal(sums, Accuracy::kPrecise) * std::ldexp(1 / to_.scale(), kFactorBits);
    rows.for_each_row({factors.rounded()}, [&](const Row& row) {
      row.for_each_piece([&](const RowPiece& piece) { share(piece, row.given[0]); });
    });
  }

 private:
  static constexpr int kFactorBits = 30;
  static constexpr int32_t kGreatestWeight = 0x47800000 - 160;  // What bend() takes to 65,535.
  static constexpr double kVanishingOctaves = 48;

  // For made-up scales, whose code must be the same for steps of any length.
  struct SteadyConstants {
    Words farthest;
    Words slope;
    Scalar parts_bits;
  };

  int64_t slope() const {
    return std::llround(std::ldexp(octaves_a_step_, kMantissaBits + 16 - parts_bits_));
  }
  int64_t farthest() const {
    return static_cast<int64_t>(std::min<double>(std::ceil(kVanishingOctaves / octaves_a_step_), UINT16_MAX));
  }

  Words in_parts(Words distance) const {
    if (steady_)
      return {&builder_, builder_.vector(Op::kVaslH, {distance.with(Op::kVminUh, steady_->farthest).lanes,
                                                      steady_->parts_bits})};
    if (octaves_a_step_ * UINT16_MAX > 2 * kVanishingOctaves)
      distance = distance.with(Op::kVminUh, distance.like(in_each_half(farthest())));
    return parts_bits_ > 0 ? distance.shifted(Op::kVaslH, parts_bits_) : distance;
  }

  // The upper 32 bits of the factor times the even halfwords, and times the odd ones.
  static std::array<Words, 2> times_halves(Words factor, Words halves) {
    return {factor.with(Op::kVmpyeW, halves), factor.with(Op::kVmpyeW, halves.with(Op::kVshuffoH, halves))};
  }

  HalvesAsFloats weigh(const RowPiece& piece, Words greatest) const {
    const Words distance = in_parts(greatest.with(Op::kVsubH, {&builder_, piece.load(piece.input)}));
    const std::array exponents = times_halves(steady_ ? steady_->slope : distance.like(-slope()), distance);
    const Vector top = builder_.invariant(kGreatestWeight);
    const Pair straight = builder_.pair_of(Op::kVaddW, {exponents[0].lanes, top}, {exponents[1].lanes, top});
    const auto fraction = [&](Vector bits) { return builder_.vector(Op::kVlsrW, {bits, fraction_shift_}); };
    const Vector fractions =
        builder_.vector(Op::kVshuffeH, {fraction(straight.high()), fraction(straight.low())});
    const HalvesAsFloats weights = bend(straight, {&builder_, fractions}, kSagFit);
    piece.store(
        builder_.vector(Op::kVnarrowUh, {weights[1].rounded().lanes, weights[0].rounded().lanes, Ref{}}));
    return weights;
  }

  void share(const RowPiece& piece, Words factor) const {
    const std::array shares = times_halves(factor, {&builder_, piece.load(piece.output)});
    Words result{&builder_,
                 builder_.vector(Op::kVnarrowUh, {shares[1].lanes, shares[0].lanes, result_shift_})};
    if (const int64_t zero = to_.zero_point() + unsigned_offset(to_); zero != 0)
      result = result.with(Op::kVaddUhSat, result.like(in_each_half(zero)));
    piece.store((unsigned_offset(to_) == 0 ? result : result ^ in_each_half(INT16_MIN)).lanes);
  }

  KernelBuilder& builder_;
  DataType from_;
  graph::Format to_;
  double octaves_a_step_;
  Scalar fraction_shift_;
  Scalar result_shift_;
  int parts_bits_ = 0;
  std::optional<SteadyConstants> steady_;
};

// An fp32 between 128 and 256 has 16 bits of fraction, below 7 of a whole number. Shifted up, they are the
// straight line, with the sign set: so all weights and their factor are negative.
class FloatSoftmax {
 public:
  FloatSoftmax(KernelBuilder& builder, double octaves_a_unit)
      : builder_(builder),
        octaves_a_unit_(octaves_a_unit),
        fraction_shift_(builder.constant(kBelowUpperHalf)) {}

  void operator()(RowGroup& rows) const {
    const Floats greatest = widen_fp16(builder_, find_row_maxima(rows, DataType::kF16).lanes)[0];
    const Floats sums = sum_weights(rows, greatest.bits(), [&](const RowPiece& piece, Words own) {
      return weigh(piece, Floats::from_bits(own));
    });
    // Unless its greatest is finite, a row is all NaN.
    const Floats zero_or_nan = greatest * 0;
    const Floats factors = zero_or_nan - tame_reciprocal(abs(sums), Accuracy::kQuick);
    rows.for_each_row({factors.bits()}, [&](const Row& row) {
      row.for_each_piece([&](const RowPiece& piece) {
        HalvesAsFloats shares = widen_fp16(builder_, piece.load(piece.output));
        for (Floats& share : shares) share = share * Floats::from_bits(row.given[0]);
        piece.store(narrow_to_fp16(shares));
      });
    });
  }

 private:
  static constexpr double kExponentOfOne = 255;
  static constexpr double kLeastExponent = kExponentOfOne - 64;

  HalvesAsFloats weigh(const RowPiece& piece, Floats greatest) const {
    HalvesAsFloats exponents = widen_fp16(builder_, piece.load(piece.input));
    for (Floats& x : exponents)
      x = max(multiply_add(x - greatest, x.like(octaves_a_unit_), x.like(kExponentOfOne)), kLeastExponent);
    const Words fractions = exponents[1].bits().with(Op::kVshuffeH, exponents[0].bits());
    const Pair straight = builder_.pair_of(Op::kVaslW, {exponents[0].lanes, fraction_shift_},
                                           {exponents[1].lanes, fraction_shift_});
    const HalvesAsFloats weights = bend(straight, fractions, kQuickSagFit);
    piece.store(narrow_to_fp16(weights));
    return weights;
  }

  KernelBuilder& builder_;
  double octaves_a_unit_;
  Scalar fraction_shift_;
};

}  // namespace

Kernel make_halfword_softmax(const KernelContext& context, const graph::Softmax& op) {
  const graph::Format from = context.input(0).format();
  const graph::Format to = context.output().format();
  const auto length = row_length(context, op.axis, op.axis + 1);
  const bool is_steady = context.graph.has_made_up_scales() && from.is_quantised() && op.beta > 0;
  double octaves = op.beta * from.scale() * std::numbers::log2e;
  // Beyond these, the weights are all equal, or all but the greatest vanish.
  if (is_steady) octaves = std::clamp(octaves, kLeastOctavesAStep, kMostOctavesAStep);
  if (op.takes_log || !length || *length > kLongestHalfwordRow || octaves < kLeastOctavesAStep ||
      octaves > kMostOctavesAStep)
    return nullptr;
  RowProgram program{.length = *length, .packets = 12};
  if (from.type == DataType::kF16 && to.type == DataType::kF16) {
    program.prepare = [=](KernelBuilder& builder, Address) { return FloatSoftmax(builder, octaves); };
  } else if (is_quantised_halfword(from) && is_quantised_halfword(to) &&
             1 / to.scale() <= kMostHalfwordSteps) {
    program.prepare = [=](KernelBuilder& builder, Address) {
      return IntegerSoftmax(builder, from.type, to, octaves, is_steady);
    };
  }
  return program.prepare ? make_row_kernel(context, std::move(program)) : nullptr;
}

}  // namespace hexlane::kernels

// A softmax from bytes to bytes. An element's weight depends only on its distance below the row's greatest,
// and is a coarse factor for the distance's upper bits times a fine one for the rest, each from a table that
// one vlut32 reads. The sum takes 23 bits of the coarse factor, since many small weights add up; a result
// needs only 15.

#include <cmath>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/lanes/unsigned_bytes.h"
#include "compiler_bridge/kernels/rows/narrow_lanes.h"

namespace hexlane::kernels {
namespace {

constexpr int kMostFineBits = 3;
constexpr int kCoarseBytes = 3;
constexpr double kCoarseOne = 0x7fff00;
constexpr double kVanishingExponent = 17;  // Where the coarse factor rounds to zero.
constexpr int kResultFractionBits = 6;

constexpr int64_t kLongestByteRow = 4096;   // Keeps what the coarse factors lose below a tenth of a step.
constexpr int64_t kMostSummedPieces = 60;   // Keeps a lane's sum within 31 bits.
constexpr double kMostByteSteps = 300;      // In a probability of 1.
constexpr int64_t kLeastByteScores = 4096;  // Fewer, such as a classifier's, cost little in fp32.
constexpr double kMostFineError = 0.3;      // In steps of the result.

// exp(-gain * distance) for the first few distances, as bytes, in whichever unit rounds them best.
struct FineFactors {
  std::vector<int64_t> entries;
  double relative_error = HUGE_VAL;

  FineFactors(double gain, int bits) {
    for (int unit = 255; unit >= 176; --unit) {
      std::vector<int64_t> rounded(size_t{1} << bits);
      double least = 0;
      double most = 0;
      for (size_t distance = 0; distance < rounded.size(); ++distance) {
        const double exact = unit * std::exp(-gain * static_cast<double>(distance));
        rounded[distance] = std::llround(exact);
        least = std::min(least, std::round(exact) / exact - 1);
        most = std::max(most, std::round(exact) / exact - 1);
      }
      if (most - least >= relative_error) continue;
      relative_error = most - least;
      entries = std::move(rounded);
    }
  }
};

// The fine factors, and then each byte of the coarse ones from the highest, a vector each.
Bytes weight_tables(const FineFactors& fine, double gain, int fine_bits, int64_t vector_bytes) {
  Bytes tables((1 + kCoarseBytes) * vector_bytes);
  for (int64_t entry = 0; entry < kSegmentEntries; ++entry) {
    const int64_t at = position_in_table(entry, vector_bytes);
    if (entry < std::ssize(fine.entries)) tables[at] = fine.entries[entry];
    const int64_t coarse =
        std::llround(kCoarseOne * std::exp(-gain * static_cast<double>(entry << fine_bits)));
    for (int64_t byte = 1; byte <= kCoarseBytes; ++byte)
      tables[byte * vector_bytes + at] = coarse >> 8 * (kCoarseBytes - byte) & 0xff;
  }
  return tables;
}

class ByteSoftmax {
 public:
  ByteSoftmax(KernelBuilder& builder, Address tables, DataType from, const graph::Format& to, int fine_bits,
              bool is_steady)
      : builder_(builder),
        from_(from),
        to_(to),
        fine_bits_(fine_bits),
        fine_shift_(is_steady ? constant_apart(builder, fine_bits) : builder.constant(fine_bits)),
        result_shift_(builder.constant(kResultFractionBits)) {
    for (int64_t at = 0; at <= kCoarseBytes; ++at)
      tables_.at(at) = builder.load(tables + at * builder.vector_bytes());
    if (!is_steady) return;
    masks_ = {Words{&builder, splat_apart(builder, Op::kVsplatB, farthest())},
              Words{&builder, splat_apart(builder, Op::kVsplatB, fine_mask())}};
  }

  void operator()(RowGroup& rows) const {
    const RowWords greatest = find_row_maxima(rows, from_);
    const RowWords sums = rows.fold(Op::kVaddSf, 4, {greatest}, [&](const Row& row) { return sum(row); });
    // The sums have 8 bits more than the weights that share() multiplies, in Q15, by these.
    const double unit = std::ldexp(1 / to_.scale(), 8 + 15 + kResultFractionBits);
    const Words factors = (tame_reciprocal(Floats::from_bits(sums), Accuracy::kQuick) * unit).rounded();
    rows.for_each_row({greatest, factors.with(Op::kVshuffeH, factors)}, [&](const Row& row) {
      row.for_each_piece([&](const RowPiece& piece) { share(piece, row.given[0], row.given[1]); });
    });
  }

 private:
  struct Factors {
    Words fine;
    std::vector<Words> coarse;  // Its bytes, from the highest.
  };

  // For made-up scales, whose code must be the same with any number of fine bits.
  struct Masks {
    Words farthest;
    Words fine;
  };

  int64_t farthest() const { return (kSegmentEntries << fine_bits_) - 1; }
  int64_t fine_mask() const { return (1 << fine_bits_) - 1; }

  Factors look_up(const RowPiece& piece, Words greatest, size_t coarse_bytes) const {
    Words distance = greatest.with(Op::kVsubB, {&builder_, piece.load(piece.input)});
    if (masks_ || fine_bits_ < kMostFineBits)
      distance =
          distance.with(Op::kVminUb, masks_ ? masks_->farthest : distance.like(in_each_byte(farthest())));
    const auto entry = [&](Words index, size_t table) {
      return Words{&builder_, builder_.vector(Op::kVlut32, {index.lanes, tables_.at(table)}, 0)};
    };
    const Words upper = Words{&builder_, builder_.vector(Op::kVlsrH, {distance.lanes, fine_shift_})} &
                        in_each_byte(kSegmentEntries - 1);
    Factors factors{entry(distance & (masks_ ? masks_->fine : distance.like(in_each_byte(fine_mask()))), 0)};
    for (size_t byte = 1; byte <= coarse_bytes; ++byte) factors.coarse.push_back(entry(upper, byte));
    return factors;
  }

  Vector sum(const Row& row) const {
    std::array<Vector, kCoarseBytes> sums;
    row.for_each_piece([&](const RowPiece& piece) {
      const Factors factors = look_up(piece, row.given[0], kCoarseBytes);
      const Vector fine = piece.masked(factors.fine.lanes, 0);
      for (size_t byte = 0; byte < sums.size(); ++byte)
        piece.accumulate_product(sums[byte], Op::kVrmpyUb, Op::kVrmpyUbAcc, factors.coarse[byte].lanes, fine);
    });
    const auto of_byte = [&](size_t byte) { return Words{&builder_, sums[byte]}; };
    const Words high = of_byte(0) << 8;
    return Floats::from(high + of_byte(1) + (of_byte(2) >> 8)).lanes;
  }

  void share(const RowPiece& piece, Words greatest, Words factor) const {
    const Factors factors = look_up(piece, greatest, 2);
    const Pair fine = builder_.pair(Op::kVmpyUb, {factors.fine.lanes, builder_.invariant(in_each_byte(128))});
    const auto halves = [&](Op pick, Vector own_fine) {
      const Words weight =
          factors.coarse[0].with(pick, factors.coarse[1]).with(Op::kVmpyHRndSat, {&builder_, own_fine});
      return weight.with(Op::kVmpyHRndSat, factor).lanes;
    };
    const Vector even = halves(Op::kVshuffeB, fine.low());
    const Vector odd = halves(Op::kVshuffoB, fine.high());
    Words result{&builder_, builder_.vector(Op::kVnarrowUb, {odd, even, result_shift_})};
    if (const int64_t zero = to_.zero_point() + unsigned_offset(to_); zero != 0)
      result = result.with(Op::kVaddUbSat, result.like(in_each_byte(zero)));
    piece.store((unsigned_offset(to_) == 0 ? result : result ^ in_each_byte(128)).lanes);
  }

  KernelBuilder& builder_;
  DataType from_;
  graph::Format to_;
  int fine_bits_;
  Scalar fine_shift_;
  Scalar result_shift_;
  std::array<Vector, 1 + kCoarseBytes> tables_;
  std::optional<Masks> masks_;
};

}  // namespace

Kernel make_byte_softmax(const KernelContext& context, const graph::Softmax& op) {
  const graph::Format from = context.input(0).format();
  const graph::Format to = context.output().format();
  const int64_t bytes = context.machine.vector.bytes;
  const auto length = row_length(context, op.axis, op.axis + 1);
  if (op.takes_log || !length || *length > std::min(kLongestByteRow, kMostSummedPieces * bytes) ||
      !is_quantised_byte(context.input(0)) || !is_quantised_byte(context.output()) ||
      1 / to.scale() > kMostByteSteps)
    return nullptr;

  if (context.output().elements() < kLeastByteScores) return nullptr;

  const double gain = op.beta * from.scale();
  int fine_bits = 0;
  while (fine_bits < kMostFineBits &&
         gain * static_cast<double>((kSegmentEntries - 1) << fine_bits) < kVanishingExponent)
    ++fine_bits;
  const FineFactors fine(gain, fine_bits);
  // A share p moves by at most p (1 - p) times the spread of the weights' errors.
  if (fine.relative_error / 4 / to.scale() > kMostFineError) return nullptr;
  const bool is_steady = context.graph.has_made_up_scales();
  const auto prepare = [=](KernelBuilder& builder, Address tables) {
    return ByteSoftmax(builder, tables, from.type, to, fine_bits, is_steady);
  };
  return make_row_kernel(context, {.length = *length,
                                   .packets = 11,
                                   .table = weight_tables(fine, gain, fine_bits, bytes),
                                   .prepare = prepare});
}

}  // namespace hexlane::kernels

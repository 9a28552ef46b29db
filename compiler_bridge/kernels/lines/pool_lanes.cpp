#include "compiler_bridge/kernels/lines/pool_lanes.h"

#include <algorithm>
#include <cmath>

#include "compiler_bridge/kernels/lanes/long_words.h"
#include "compiler_bridge/kernels/lanes/word_functions.h"
#include "compiler_bridge/kernels/lines/pool.h"

namespace hexlane::kernels {
namespace {

using PoolKind = graph::Pool::Kind;

constexpr int64_t kBytesThatFitAHalfword = 256;
constexpr int kHalfwordFraction = 15;        // The bits that vmpy.h.rnd.sat drops.
constexpr int64_t kUsualHalfwordTerms = 12;  // Up to here, that many bits are enough for a reciprocal.

}  // namespace

// A multiplier just above the true one sends ties away from zero.
graph::Rescale averaging(PoolKind kind, int64_t count) {
  constexpr int kBits = 30;
  const int bits = ceil_log2(count);
  const int64_t multiplier = kind == PoolKind::kStoredAverage ? (int64_t{1} << (kBits + bits)) / count + 1
                                                              : (((int64_t{1} << kBits) + 1) << bits) / count;
  return {{static_cast<int32_t>(multiplier)}, {kBits + bits}};
}

PoolLanes::PoolLanes(PoolKind kind, const graph::Format& from, const graph::Format& to, int64_t most_terms,
                     int64_t vector_bytes)
    : kind_(kind),
      from_(from),
      to_(to),
      bytes_(vector_bytes),
      folding_{graph::Reduce::Kind::kSum, from.is_float()},
      layout_(WordLayout::of(std::array{from.type, to.type}, vector_bytes)) {
  const bool is_narrow = kNarrowMaxima.contains(from.type);
  if (kind == PoolKind::kMax) {
    folding_.kind = graph::Reduce::Kind::kMax;
    if (is_narrow && from == to) form_ = Form::kNarrow;
  } else if (!from.is_float() && !is_exact_average() && info(from.type).bits + ceil_log2(most_terms) >= 32) {
    folding_.is_float = true;
  } else if (is_narrow && input_bytes() == 1) {
    form_ = most_terms <= kBytesThatFitAHalfword ? Form::kBytesInHalves : Form::kBytesInWords;
  } else if (is_narrow) {
    form_ = from.is_float() ? Form::kHalvesInFloats : Form::kHalvesInWords;
  }
  if (form_ != Form::kAnyInWords) layout_.chunk = vector_bytes / input_bytes();
}

double PoolLanes::packets_to_fold() const {
  if (form_ == Form::kHalvesInFloats) return 2;
  return form_ == Form::kAnyInWords ? 1.5 * layout_.parts() : 1;
}

double PoolLanes::packets_to_store(int64_t elements, int64_t terms) const {
  if (form_ == Form::kNarrow) return 1;
  if (form_ == Form::kBytesInHalves && is_exact_average() && terms <= kUsualHalfwordTerms) return 3;
  return 2 + 3.0 * layout_for(elements).parts();
}

// Dealing the elements out costs least, unless a vector of words could be left out.
WordLayout PoolLanes::layout_for(int64_t elements) const {
  WordLayout layout = layout_.cut_to(elements);
  if (layout.parts() == layout_.parts() && input_bytes() < 4) layout.is_in_order = layout_.is_in_order;
  return layout;
}

PoolLanes::Planes PoolLanes::identity(KernelBuilder& builder, int64_t elements) const {
  Planes result(can_shift() ? planes() : layout_for(elements).parts());
  for (Vector& plane : result) {
    plane = form_ == Form::kNarrow
                ? builder.splat(input_bytes() == 1 ? Op::kVsplatB : Op::kVsplatH, least_stored(from_.type))
                : builder.splat(Op::kVsplatW, folding_.identity());
  }
  return result;
}

Vector PoolLanes::combine(KernelBuilder& builder, Vector a, Vector b) const {
  if (form_ == Form::kNarrow) return builder.vector(kNarrowMaxima.at(from_.type), {a, b});
  if (form_ == Form::kBytesInHalves) return builder.vector(Op::kVaddH, {a, b});
  return folding_({&builder, a}, {&builder, b}).lanes;
}

PoolLanes::Planes PoolLanes::combine(KernelBuilder& builder, Planes a, const Planes& b) const {
  for (size_t at = 0; at < a.size(); ++at) a[at] = combine(builder, a[at], b[at]);
  return a;
}

// Multiplying by one widens and adds in one instruction.
PoolLanes::Planes PoolLanes::widened_sum(KernelBuilder& builder, std::span<const Address> taps,
                                         int64_t elements) const {
  const bool of_bytes = input_bytes() == 1;
  const auto pick = [&](std::array<Op, 4> ops) { return ops[(of_bytes ? 0 : 2) + (is_signed() ? 1 : 0)]; };
  const int64_t bytes = elements * input_bytes();
  const Pair sum =
      builder.pair(pick({Op::kVzxtUb, Op::kVsxtB, Op::kVzxtUh, Op::kVsxtH}), {builder.load(taps[0], bytes)});
  for (const Address tap : taps.subspan(1)) {
    builder.emit(
        pick({Op::kVmpyUbAcc, Op::kVmpyBAcc, Op::kVmpyUhAcc, Op::kVmpyHAcc}),
        {sum, builder.load(tap, bytes), builder.invariant(of_bytes ? in_each_byte(1) : in_each_half(1))});
  }
  return {sum.low(), sum.high()};
}

PoolLanes::Planes PoolLanes::fold_one(KernelBuilder& builder, Address tap, int64_t elements) const {
  if (form_ == Form::kNarrow) return {builder.load(tap, elements * input_bytes())};
  if (form_ == Form::kHalvesInFloats) {
    const Pair both = builder.pair(Op::kVcvtSfHf, {builder.load(tap, elements * input_bytes())});
    return {both.low(), both.high()};
  }
  Parts parts = load_words(builder, tap, from_.type, layout_for(elements));
  if (folding_.is_float) {
    for (Vector& part : parts) part = in_steps({&builder, part}, from_).lanes;
  }
  return parts;
}

PoolLanes::Planes PoolLanes::fold(KernelBuilder& builder, std::span<const Address> taps,
                                  int64_t elements) const {
  if (form_ == Form::kBytesInHalves || form_ == Form::kHalvesInWords)
    return widened_sum(builder, taps, elements);
  Planes total;
  while (!taps.empty()) {
    const size_t count =
        form_ == Form::kBytesInWords ? std::min<size_t>(taps.size(), kBytesThatFitAHalfword) : 1;
    const Planes more =
        form_ == Form::kBytesInWords
            ? to_words(builder, widened_sum(builder, taps.first(count), elements), layout_for(elements))
            : fold_one(builder, taps[0], elements);
    if (form_ == Form::kHalvesInFloats && !total.empty()) {
      // The unit that adds floats is busy converting them.
      for (size_t at = 0; at < total.size(); ++at)
        builder.emit(Op::kVmpySfAcc, {total[at], more[at], Floats::all(builder, 1).lanes});
    } else {
      total = total.empty() ? more : combine(builder, total, more);
    }
    taps = taps.subspan(count);
  }
  return total;
}

PoolLanes::Planes PoolLanes::shifted(KernelBuilder& builder, const Planes& first, const Planes& second,
                                     int64_t elements) const {
  Planes result;
  for (int64_t element = elements; element < elements + planes(); ++element) {
    const int64_t plane = element % planes();
    const int64_t bytes = (element - plane) * input_bytes();
    result.push_back(bytes % bytes_ == 0 ? (bytes == 0 ? first : second)[plane]
                                         : builder.vector(Op::kValign, {second[plane], first[plane],
                                                                        builder.constant(bytes)}));
  }
  return result;
}

Parts PoolLanes::to_words(KernelBuilder& builder, Planes pair, const WordLayout& layout) const {
  if (layout.is_in_order) {
    const Pair ordered = builder.pair(Op::kVshuff, {pair[1], pair[0], builder.constant(-2 * input_bytes())});
    pair = {ordered.low(), ordered.high()};
  }
  if (input_bytes() == 1)
    return widen_integers(builder, pair, is_signed() ? DataType::kI16 : DataType::kU16, layout);
  pair.resize(layout.parts());
  return pair;
}

int64_t PoolLanes::zero_of_sum(int64_t terms) const {
  return kind_ == PoolKind::kStoredAverage ? 0 : terms * from_.zero_point();
}

// One that gives the exact average for every sum that there can be.
std::optional<int64_t> PoolLanes::halfword_reciprocal(Count count) const {
  const int64_t least = count.terms * info(from_.type).min - zero_of_sum(count.terms);
  const int64_t most = count.terms * info(from_.type).max - zero_of_sum(count.terms);
  if (form_ != Form::kBytesInHalves || !is_exact_average() || count.divisor == 1 || least < INT16_MIN ||
      most > INT16_MAX)
    return std::nullopt;
  const auto rounded = [](int64_t product, int shift) {
    return (product + (int64_t{1} << (shift - 1))) >> shift;
  };
  const graph::Rescale exact = averaging(kind_, count.divisor);
  const int64_t below = (1 << kHalfwordFraction) / count.divisor;
  for (const int64_t reciprocal : {below, below + 1}) {
    int64_t sum = least;
    while (sum <= most && rounded(sum * reciprocal, kHalfwordFraction) ==
                              rounded(sum * exact.multipliers[0], exact.shifts[0]))
      ++sum;
    if (sum > most) return reciprocal;
  }
  return std::nullopt;
}

Vector PoolLanes::average_halves(KernelBuilder& builder, Planes sums, int64_t terms,
                                 int64_t reciprocal) const {
  const auto apply = [&](Op op, int64_t number) {
    if (number == 0) return;
    for (Vector& sum : sums) sum = builder.vector(op, {sum, builder.invariant(in_each_half(number))});
  };
  apply(Op::kVsubH, zero_of_sum(terms));
  apply(Op::kVmpyHRndSat, reciprocal);
  if (kind_ == PoolKind::kCentredAverage) apply(Op::kVaddH, to_.zero_point());
  return builder.vector(is_signed() ? Op::kVnarrowB : Op::kVsatUb, {sums[1], sums[0], Ref{}});
}

Words PoolLanes::finish(Words total, Count count) const {
  const double reach = std::ldexp(static_cast<double>(count.terms), info(from_.type).bits);
  if (kind_ == PoolKind::kStoredAverage) {
    if (count.divisor == 1) return total;
    // The error of this reciprocal then only decides the ties.
    if (reach * static_cast<double>(count.divisor) < 0x1p30)
      return rounded_high(total, total.like((int64_t{1} << 31) / count.divisor + 1));
    const Words size = divide_by_constant(abs(total) + count.divisor / 2, count.divisor);
    return select(is_below(total, 0), -size, size);
  }
  const int64_t zero = folding_.is_float ? 0 : zero_of_sum(count.terms);
  const Words centred = zero == 0 ? total : total - zero;
  if (kind_ == PoolKind::kCentredAverage)
    return rescale(centred, reach, averaging(kind_, count.divisor), std::nullopt) + to_.zero_point();
  if (from_.is_plain() && to_.is_plain()) return wrap_to(total, to_.type);
  return from_real(folding_.is_float ? Floats::from_bits(total) : Floats::from(centred), to_,
                   from_.scale() / static_cast<double>(count.divisor));
}

void PoolLanes::store(KernelBuilder& builder, Address to, Planes totals, int64_t elements, Count count,
                      const std::optional<Packing>& packing) const {
  if (kind_ == PoolKind::kMax) count = {1, 1};
  if (const auto reciprocal = halfword_reciprocal(count)) {
    totals = {average_halves(builder, totals, count.terms, *reciprocal)};
  } else if (form_ != Form::kNarrow) {
    const WordLayout layout = layout_for(elements);
    if (can_shift()) totals = to_words(builder, totals, layout);
    builder.side_by_side(totals.size(),
                         [&](size_t part) { totals[part] = finish({&builder, totals[part]}, count).lanes; });
    if (!packing) {
      store_words(builder, to, to_.type, layout, totals);
      return;
    }
    totals = narrow_words(builder, totals, to_.type, layout.is_in_order);
  }
  if (packing) totals[0] = packing->to_front(totals[0]);
  builder.store(to, totals[0], packing ? packing->bytes : elements * output_bytes());
}

}  // namespace hexlane::kernels

#pragma once

#include <array>

#include "compiler_bridge/kernels/builder/kernel_builder.h"
#include "isa/support/integers.h"

namespace hexlane::kernels {

inline int32_t in_each_byte(int64_t value) { return static_cast<int32_t>((value & 0xff) * 0x01010101); }
inline int32_t in_each_half(int64_t value) { return static_cast<int32_t>((value & 0xffff) * 0x10001); }

// Vectors of 32-bit lanes, so that kernels can be written as formulas. A number on the right of an operator
// stands for all lanes.
struct Words {
  KernelBuilder* builder;
  Vector lanes;

  static Words all(KernelBuilder& builder, int64_t value) {
    return {&builder, builder.invariant(static_cast<int32_t>(value))};
  }
  Words like(int64_t value) const { return all(*builder, value); }
  static Words like(Words other) { return other; }
  Words with(Op op, Words other) const { return {builder, builder->vector(op, {lanes, other.lanes})}; }
  Words shifted(Op op, int64_t bits) const {
    return {builder, builder->vector(op, {lanes, builder->constant(bits)})};
  }
};

struct Floats {
  KernelBuilder* builder;
  Vector lanes;

  static Floats all(KernelBuilder& builder, double value) {
    return {&builder, builder.invariant(std::bit_cast<int32_t>(static_cast<float>(value)))};
  }
  static Floats from(Words words) {
    return {words.builder, words.builder->vector(Op::kVcvtSfW, {words.lanes})};
  }
  static Floats from_bits(Words words) { return {words.builder, words.lanes}; }
  Floats like(double value) const { return all(*builder, value); }
  static Floats like(Floats other) { return other; }
  Floats with(Op op, Floats other) const { return {builder, builder->vector(op, {lanes, other.lanes})}; }
  Words rounded() const { return {builder, builder->vector(Op::kVcvtWSf, {lanes})}; }
  Words bits() const { return {builder, lanes}; }
};

template <typename T>
concept Lanes = std::is_same_v<T, Words> || std::is_same_v<T, Floats>;

template <Lanes T>
constexpr Op either(Op for_words, Op for_floats) {
  return std::is_same_v<T, Words> ? for_words : for_floats;
}

// clang-format off
template <Lanes T> T operator+(T a, auto b) { return a.with(either<T>(Op::kVaddW, Op::kVaddSf), a.like(b)); }
template <Lanes T> T operator-(T a, auto b) { return a.with(either<T>(Op::kVsubW, Op::kVsubSf), a.like(b)); }
template <Lanes T> T min(T a, auto b) { return a.with(either<T>(Op::kVminW, Op::kVminSf), a.like(b)); }
template <Lanes T> T max(T a, auto b) { return a.with(either<T>(Op::kVmaxW, Op::kVmaxSf), a.like(b)); }
template <Lanes T> T clamp(T x, auto low, auto high) { return min(max(x, low), high); }
Floats operator*(Floats a, auto b) { return a.with(Op::kVmpySf, a.like(b)); }
Words operator&(Words a, auto b) { return a.with(Op::kVand, a.like(b)); }
Words operator|(Words a, auto b) { return a.with(Op::kVor, a.like(b)); }
Words operator^(Words a, auto b) { return a.with(Op::kVxor, a.like(b)); }
// These two give the same code for every value, whether it is zero or equals another constant: see graph::Scales.
// Equal moves would share a register.
inline Scalar constant_apart(KernelBuilder& builder, int64_t value) {
  return builder.scalar(Op::kOr, {Ref{}, Ref{}}, static_cast<int32_t>(value));
}

inline Vector splat_apart(KernelBuilder& builder, Op op, int64_t value) {
  return builder.vector(op, {constant_apart(builder, value)});
}

inline Words operator<<(Words a, int64_t bits) { return a.shifted(Op::kVaslW, bits); }
inline Words operator>>(Words a, int64_t bits) { return a.shifted(Op::kVasrW, bits); }
inline Words operator<<(Words a, Words bits) { return a.with(Op::kVaslvW, bits); }
inline Words operator>>(Words a, Words bits) { return a.with(Op::kVasrvW, bits); }
inline Words operator-(Words a) { return a.like(0) - a; }
inline Floats operator-(Floats a) { return Floats::from_bits(a.bits() ^ INT32_MIN); }
inline Words abs(Words a) { return {a.builder, a.builder->vector(Op::kVabsW, {a.lanes})}; }
inline Floats abs(Floats a) { return Floats::from_bits(a.bits() & INT32_MAX); }
// clang-format on

// Shifts that bring in zeros, by 0 to 31 bits.
inline Words logical_right(Words x, int64_t bits) { return x.shifted(Op::kVlsrW, bits); }
inline Words logical_right(Words x, Words bits) {
  const Words shifted = x >> bits;
  return shifted & (((x.like(INT32_MIN) >> bits) << 1) ^ -1);
}

// The nearest fp32 to an unsigned number.
inline Floats from_unsigned(Words x) {
  return Floats::from(logical_right(x, 16)) * 0x1p16 + Floats::from(x & 0xffff);
}

// The low 32 bits.
Words operator*(Words a, Words b);
Words operator*(Words a, int64_t b);

// A context has only four predicates, so make each just before it is used.
template <Lanes T>
Predicate is_above(T a, auto b) {
  return a.builder->predicate(either<T>(Op::kVcmpGtW, Op::kVcmpGtSf), {a.lanes, a.like(b).lanes});
}

template <Lanes T>
Predicate is_below(T a, auto b) {
  return is_above(a.like(b), a);
}

template <Lanes T>
Predicate is_equal(T a, auto b) {
  return a.builder->predicate(either<T>(Op::kVcmpEqW, Op::kVcmpEqSf), {a.lanes, a.like(b).lanes});
}

template <Lanes T>
T select(Predicate condition, T where_true, auto elsewhere) {
  const T other = where_true.like(elsewhere);
  return {other.builder, other.builder->vector(Op::kVmux, {condition, where_true.lanes, other.lanes})};
}

// a * b + c, leaving the shift unit free for conversions.
Floats multiply_add(Floats a, Floats b, Floats c);

inline constexpr int64_t kSegmentEntries = 32;

// Where vlut32 looks for an entry: a vector's even bytes hold its first half, and its odd bytes the second.
inline int64_t position_in_table(int64_t entry, int64_t vector_bytes) {
  if (vector_bytes == kSegmentEntries) return entry;
  const int64_t within = entry % vector_bytes;
  return entry - within + within % (vector_bytes / 2) * 2 + within / (vector_bytes / 2);
}

// A vector of bytes widened to words. Widening splits even lanes from odd ones, so quarter q holds the
// bytes whose index mod 4 is kQuarterPhase[q].
using Quarters = std::array<Vector, 4>;
inline constexpr std::array<int64_t, 4> kQuarterPhase{0, 2, 1, 3};

Quarters widen(KernelBuilder& builder, Vector bytes);
Vector saturate_to_bytes(KernelBuilder& builder, const Quarters& words);

// Appends, for the `vector_bytes` channels from `first`, the vectors that line up with bytes widened
// to T. `value(channel)` is only asked about channels below `end`.
template <typename T, typename Value>
void append_widened_lanes(Bytes& table, int64_t first, int64_t end, int64_t vector_bytes, Value value) {
  for (size_t part = 0; part < sizeof(T); ++part) {
    const int64_t phase = sizeof(T) == 4 ? kQuarterPhase[part] : static_cast<int64_t>(part);
    for (int64_t channel = first + phase; channel < first + vector_bytes; channel += sizeof(T)) {
      append_as(table, channel < end ? static_cast<T>(value(channel)) : T{});
    }
  }
}

}  // namespace hexlane::kernels

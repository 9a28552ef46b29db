#include "compiler_bridge/kernels/lanes/lane_math.h"

namespace hexlane::kernels {
namespace {

Quarters widen_halves(KernelBuilder& builder, Op op, Pair halves) {
  const Pair even = builder.pair(op, {halves.low()});
  const Pair odd = builder.pair(op, {halves.high()});
  return {even.low(), even.high(), odd.low(), odd.high()};
}

}  // namespace

Words operator*(Words a, Words b) { return a.with(Op::kVmpyieW, b) + (a.with(Op::kVmpyioW, b) << 16); }

Words operator*(Words a, int64_t b) {
  const auto bits = static_cast<uint32_t>(b);
  if (std::has_single_bit(bits)) return bits == 1 ? a : a << std::countr_zero(bits);
  if (bits <= UINT16_MAX) return a.with(Op::kVmpyieW, a.like(b));
  return b >= INT16_MIN && b < 0 ? a.with(Op::kVmpyioW, a.like(b * 0x10000)) : a * a.like(b);
}

Floats multiply_add(Floats a, Floats b, Floats c) {
  KernelBuilder& builder = *a.builder;
  const Vector sum = builder.vector(Op::kVmov, {c.lanes});
  builder.emit(Op::kVmpySfAcc, {sum, a.lanes, b.lanes});
  return {&builder, sum};
}

Quarters widen(KernelBuilder& builder, Vector bytes) {
  return widen_halves(builder, Op::kVzxtUh, builder.pair(Op::kVzxtUb, {bytes}));
}

Vector saturate_to_bytes(KernelBuilder& builder, const Quarters& words) {
  const Vector even = builder.vector(Op::kVsatH, {words[1], words[0]});
  const Vector odd = builder.vector(Op::kVsatH, {words[3], words[2]});
  return builder.vector(Op::kVsatUb, {odd, even});
}

}  // namespace hexlane::kernels

#include "hw/stress/column_table.h"

#include "hw/stress/values.h"
#include "isa/semantics/matrix.h"

namespace hexlane::stress {
namespace {

// The roundings differ only within 2^30 of a tie, which chance alone never hits under a long shift. So the
// bias puts the product on a tie, and the sums move it by about that much.
ColumnRecord draw_record_near_tie(Dice& dice, int64_t sum_bits) {
  const int64_t power = std::clamp<int64_t>(30 - sum_bits + dice.between(-1, 2), 0, 30);
  const int64_t shift = dice.between(32, std::clamp<int64_t>(power + 44, 32, 63));
  const int64_t halves = dice.with_sign(2 * dice.between(0, 3) + 1);
  return {.bias = halves * (int64_t{1} << (shift - 1 - power)),
          .multiplier = static_cast<int32_t>(dice.with_sign(int64_t{1} << power)),
          .shift = static_cast<uint8_t>(shift)};
}

ColumnRecord draw_integer_record(Dice& dice, int64_t sum_bits, int64_t out_bits) {
  if (dice.chance(0.12)) return draw_record_near_tie(dice, sum_bits);
  if (dice.chance(0.1)) {
    return {draw_integer(dice, dice.pick({48, 64})), static_cast<int32_t>(draw_integer(dice, 32)),
            static_cast<uint8_t>(draw_integer(dice, 8)), static_cast<uint8_t>(dice.word()),
            static_cast<int16_t>(draw_integer(dice, 16))};
  }
  // The three roundings differ most often just above 31.
  int64_t shift =
      dice.pick({dice.between(0, 4), dice.between(30, 35), dice.between(32, 34), dice.between(0, 63)});
  const int64_t gain = out_bits - sum_bits - dice.between(0, 4);
  shift = std::clamp<int64_t>(std::max(shift, 1 - gain), 0, 63);
  const int64_t bits = std::clamp<int64_t>(shift + gain, 1, 31);
  const int64_t multiplier = int64_t{1} << (bits - 1) | (dice.chance(0.4) ? 0 : dice.bits(bits - 1));
  const bool has_offset = dice.chance(0.4);
  return {.bias = dice.chance(0.3) ? 0 : dice.with_sign(dice.bits(std::min<int64_t>(sum_bits, 47))),
          .multiplier = static_cast<int32_t>(dice.chance(0.2) ? -multiplier : multiplier),
          .shift = static_cast<uint8_t>(shift),
          .offset_shift = static_cast<uint8_t>(has_offset ? dice.scaled(32) - 1 : 0),
          .offset = static_cast<int16_t>(has_offset ? dice.with_sign(dice.scaled(INT16_MAX)) : 0)};
}

// The power of two that results are aimed at.
int64_t draw_aim(Dice& dice, DataType out) {
  if (out == DataType::kF16) return dice.pick({0, 0, -24, -15, 15});
  if (out == DataType::kF32) return dice.pick({0, 0, 0, -140, -126, 127});
  return dice.chance(0.5) ? info(out).bits - 3 : dice.between(0, info(out).bits);
}

FloatColumnRecord draw_float_record(Dice& dice, int64_t sum_bits, DataType out) {
  const auto near = [&](int64_t exponent) {
    return std::bit_cast<float>(draw_float(dice, DataType::kF32, {exponent, 2, 0.06}));
  };
  return {.bias = dice.chance(0.3) ? 0.0F : near(sum_bits - 1),
          .unused_low = static_cast<uint32_t>(dice.word()),
          .scale = near(draw_aim(dice, out) - sum_bits),
          .unused_high = static_cast<uint32_t>(dice.word())};
}

}  // namespace

Bytes draw_column_table(Dice& dice, const MatrixRegisters& registers, int64_t sum_bits) {
  const DataTypeInfo& out = info(registers.out());
  Bytes table;
  for (int64_t column = 0; column < registers.columns; ++column) {
    if (registers.is_float() || out.is_float) {
      append_as(table, draw_float_record(dice, sum_bits, registers.out()));
    } else {
      append_as(table, draw_integer_record(dice, sum_bits, out.bits));
    }
  }
  return table;
}

void draw_output_rules(Dice& dice, MatrixRegisters& registers) {
  const DataTypeInfo& out = info(registers.out());
  const auto in_range = [&]() -> int64_t {
    if (dice.chance(0.1)) return static_cast<int32_t>(draw_integer(dice, 32));
    if (out.is_float) return static_cast<int32_t>(draw_float(dice, DataType::kF32, {0, 4, 0.15}));
    return dice.between(std::max<int64_t>(out.min, INT32_MIN), std::min<int64_t>(out.max, INT32_MAX));
  };
  const auto as_number = [&](int64_t bound) {
    return out.is_float ? std::bit_cast<float>(static_cast<int32_t>(bound)) : static_cast<double>(bound);
  };
  registers.rounding = dice.between(0, 2);
  registers.out_zero = dice.chance(0.4) ? 0 : in_range() / dice.pick({1, 2});
  int64_t low = in_range();
  int64_t high = in_range();
  if (as_number(low) > as_number(high) && dice.chance(0.9)) std::swap(low, high);
  registers.out_min = dice.chance(0.3) ? low : MatrixRegisters{}.out_min;
  registers.out_max = dice.chance(0.3) ? high : MatrixRegisters{}.out_max;
}

}  // namespace hexlane::stress

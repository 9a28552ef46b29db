#include "hw/stress/values.h"

namespace hexlane::stress {
namespace {

struct FloatLayout {
  explicit FloatLayout(DataType type)
      : fraction_bits(type == DataType::kF16 ? 10 : 23), bias(type == DataType::kF16 ? 15 : 127) {}

  int64_t full_fraction() const { return (int64_t{1} << fraction_bits) - 1; }
  int64_t infinity() const { return (2 * bias + 1) << fraction_bits; }

  int64_t fraction_bits;
  int64_t bias;
};

// Short fractions make exact ties, and long runs of ones make carries.
int64_t draw_fraction(Dice& dice, const FloatLayout& layout) {
  const int64_t noise = dice.bits(layout.fraction_bits);
  const int64_t bit = int64_t{1} << dice.between(0, layout.fraction_bits - 1);
  switch (dice.between(0, 7)) {
    case 0: return 0;
    case 1: return layout.full_fraction() - dice.between(0, 1);
    case 2: return noise & -bit;
    case 3: return (noise & -bit) | bit;
    case 4: return noise | (bit - 1);
    case 5: return bit | dice.between(0, 1);
    default: return noise;
  }
}

int64_t draw_special(Dice& dice, const FloatLayout& layout) {
  const int64_t least_normal = layout.full_fraction() + 1;
  const int64_t fraction = dice.scaled(layout.full_fraction());
  return dice.pick<int64_t>({0, 0, 1, fraction, fraction, least_normal - 1, least_normal,
                             layout.bias << layout.fraction_bits, layout.infinity() - 1, layout.infinity(),
                             layout.infinity(), layout.infinity() + fraction,
                             layout.infinity() + least_normal / 2});
}

}  // namespace

int64_t draw_integer(Dice& dice, int bits) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  const uint64_t bit = uint64_t{1} << dice.between(0, bits - 1);
  const uint64_t noise = dice.word();
  const auto either_sign = [&](uint64_t value) {
    return static_cast<int64_t>(dice.chance(0.5) ? value : -value);
  };
  switch (dice.between(0, 7)) {
    case 0: return static_cast<int64_t>(dice.pick<uint64_t>({top, top, top - 1, top - 1, top + 1}));
    case 1: return dice.between(-2, 2);
    case 2: return either_sign(bit + dice.between(-1, 1));
    case 3: return either_sign(((noise >> dice.between(64 - bits, 63)) & -bit) | bit);
    case 4:
    case 5: return either_sign(noise & (bit - 1));
    default: return static_cast<int64_t>(noise);
  }
}

FloatMix draw_float_mix(Dice& dice, DataType type) {
  const int64_t bias = FloatLayout(type).bias;
  // Where sums and products leave the range, and where conversions to f16 and i32 do.
  const auto edge = dice.pick<int64_t>({-bias, -bias / 2 - 2, bias / 2, bias, -24, -15, 15, 23, 30});
  return {.exponent = dice.chance(0.4) ? 0 : std::clamp(edge, -bias, bias),
          .spread = dice.pick<int64_t>({1, 3, 6, 14, 28}),
          .specials = dice.pick({0.05, 0.2, 0.4})};
}

uint32_t draw_float(Dice& dice, DataType type, const FloatMix& mix) {
  const FloatLayout layout(type);
  const int64_t sign = dice.between(0, 1) << (info(type).bits - 1);
  if (dice.chance(mix.specials)) return sign | draw_special(dice, layout);
  const int64_t exponent = layout.bias + mix.exponent + dice.between(-mix.spread, mix.spread);
  return sign | std::clamp<int64_t>(exponent, 0, 2 * layout.bias) << layout.fraction_bits |
         draw_fraction(dice, layout);
}

}  // namespace hexlane::stress

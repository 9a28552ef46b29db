#pragma once

#include <cmath>
#include <variant>

#include "compiler_bridge/graph/requirements.h"
#include "compiler_bridge/graph/traits.h"

namespace hexlane::graph {

inline Shape broadcast_all(Inputs inputs) {
  Shape result;
  for (const Tensor* input : inputs) result = broadcast_shapes(result, input->shape);
  return result;
}

inline void need_plain(Inputs inputs, const Tensor& output) {
  for (const Tensor* input : inputs)
    need_type(*input, input->format().is_plain(), "a plain integer or a bool");
  need_type(output, output.format().is_plain(), "a plain integer or a bool");
}

inline void need_bool(const Tensor& tensor) { need_type(tensor, tensor.type == DataType::kBool, "bool"); }

inline void need_words(Inputs inputs, const Tensor& output) {
  need_plain(inputs, output);
  for (const Tensor* input : inputs) need_type(*input, input->type == DataType::kI32, "i32");
  need_type(output, output.type == DataType::kI32, "i32");
}

struct Unary {
  static constexpr std::string_view kName = "Unary";
  static constexpr std::string_view kMeaning =
      "A function of one input. On plain integers, those that give integers are exact.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kRealArithmetic};
  // clang-format off
  enum class Kind : uint8_t {
    kConvert,      // x, as the nearest value of the result's format: quantises, dequantises and requantises.
    kRelu, kGelu, kSigmoid, kTanh, kSoftplus,
    kCast,         // As in C: a float is truncated, an integer wraps, and a bool is x != 0.
    kClamp,        // min(max(x, alpha), beta)
    kLeakyRelu,    // alpha x below 0
    kElu,          // alpha (exp(x) - 1) below 0
    kHardSigmoid,  // alpha x + beta, clamped to [0, 1]
    kHardSwish, kGeluTanh, kSilu, kErf, kExp, kLog, kSqrt, kRsqrt, kReciprocal, kSquare, kAbs, kNegate, kSign,
    kFloor, kCeil,
    kRound,        // Ties to even.
    kSin, kCos, kAtan, kAsin,
    kNot,          // Of a bool, or of each bit of a plain integer.
    kLeadingZeros, // Of an i32.
    kIsNan, kIsInfinite
  };
  // clang-format on
  using enum Trait;
  static constexpr auto kKinds = std::to_array<KindInfo>({
      {"convert", {kConverts, kKeepsIntegers, kContinuous, kKeepsHuge, kKeepsSmall}},
      {"relu", {kKeepsIntegers, kContinuous, kRectifies, kKeepsSmall}},
      {"gelu", {kContinuous, kRectifies}},
      {"sigmoid", {kContinuous, kBounded, kLevelsOff, kLosesSmall}},
      {"tanh", {kContinuous, kBounded, kLevelsOff}},
      {"softplus", {kContinuous, kRectifies, kLosesSmall}},
      {"cast", {kConverts, kKeepsIntegers, kIgnoresHighBits, kStepped, kKeepsHuge, kKeepsSmall}},
      {"clamp", {kContinuous, kKeepsSmall}},
      {"leaky relu", {kContinuous, kKeepsHuge}},
      {"elu", {kContinuous, kRectifies}},
      {"hard sigmoid", {kContinuous, kBounded, kLevelsOff, kLosesSmall}},
      {"hard swish", {kContinuous, kRectifies}},
      {"gelu by tanh", {kContinuous, kRectifies}},
      {"silu", {kContinuous, kRectifies}},
      {"erf", {kContinuous, kLevelsOff}},
      {"exp", {kContinuous, kLosesSmall}},
      {"log", {kHasPole, kHasGaps}},
      {"sqrt", {kKeepsSmall, kHasGaps}},
      {"rsqrt", {kHasPole, kHasGaps}},
      {"reciprocal", {kHasPole}},
      {"square", {kKeepsIntegers, kIgnoresHighBits, kContinuous, kKeepsSmall}},
      {"abs", {kKeepsIntegers, kContinuous, kKeepsSmall}},
      {"negate", {kKeepsIntegers, kIgnoresHighBits, kContinuous, kKeepsSmall}},
      {"sign", {kKeepsIntegers, kLevelsOff, kIgnoresScale}},
      {"floor", {kKeepsIntegers, kStepped, kKeepsHuge}},
      {"ceil", {kKeepsIntegers, kStepped, kKeepsHuge}},
      {"round", {kKeepsIntegers, kStepped, kKeepsHuge, kLosesSmall}},
      {"sin", {kBounded}},
      {"cos", {kBounded, kLosesSmall}},
      {"atan", {kLevelsOff}},
      {"asin", {kStepped, kHasGaps}},
      {"not", {kKeepsIntegers, kIgnoresHighBits}},
      {"leading zeros", {kKeepsIntegers}},
      {"is nan", {kGivesBool, kLevelsOff}},
      {"is infinite", {kGivesBool}},
  });
  static constexpr auto kKindNames = names_of_kinds(kKinds);

  Kind kind = Kind::kConvert;
  double alpha = 0;
  double beta = 0;

  Traits kind_traits() const { return kKinds[static_cast<size_t>(kind)].traits; }
  bool gives_bool() const { return kind_traits().has(kGivesBool); }
  bool keeps_integers() const {
    if (kind == Kind::kClamp) return alpha == std::floor(alpha) && beta == std::floor(beta);
    return kind_traits().has(kKeepsIntegers);
  }

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 1, 1);
    need_activations(inputs, output);
    if (kind == Kind::kNot) need_plain(inputs, output);
    if (kind == Kind::kLeadingZeros) need_words(inputs, output);
    if (gives_bool()) need_bool(output);
    if (std::isnan(alpha) || std::isnan(beta)) refuse("one of its parameters is not a number");
    return inputs[0]->shape;
  }
};

struct Binary {
  static constexpr std::string_view kName = "Binary";
  static constexpr std::string_view kMeaning =
      "With NumPy's broadcasting. Plain integers are exact, wrap, and divide towards zero; x / 0 is then 0, "
      "and a negative power is 1 / x^n. In a quantised result x / 0 saturates, and 0 / 0 is 0.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kRealArithmetic, Trait::kBroadcasts};
  // clang-format off
  enum class Kind : uint8_t {
    kAdd, kSubtract, kMultiply, kDivide, kMinimum, kMaximum, kPrelu, kPower, kSquaredDifference, kFloorDivide,
    kModulo,     // With the sign of the divisor.
    kRemainder,  // With the sign of the dividend.
    kAnd, kOr, kXor, kShiftLeft, kShiftRight,  // On the bits of plain integers and bools.
    kShiftRightRounded,  // Of a signed integer, half up.
    kScaledMultiply,     // Of i32: the whole product / 2^shift, rounded half up and saturated.
    kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual
  };
  // clang-format on
  using enum Trait;
  static constexpr auto kKinds = std::to_array<KindInfo>({
      {"add", {kIgnoresHighBits, kContinuous, kKeepsSmall}},
      {"subtract", {kIgnoresHighBits, kContinuous, kKeepsSmall}},
      {"multiply", {kIgnoresHighBits, kContinuous, kKeepsSmall}},
      {"divide", {kDivides, kContinuous, kKeepsSmall}},
      {"minimum", {kContinuous, kKeepsSmall}},
      {"maximum", {kContinuous, kKeepsSmall}},
      {"prelu", {kContinuous}},
      {"power", {kStepped, kHasGaps}},
      {"squared difference", {kIgnoresHighBits}},
      {"floor divide", {kDivides, kStepped}},
      {"modulo", {kDivides, kStepped}},
      {"remainder", {kDivides, kStepped}},
      {"and", {kBitwise, kIgnoresHighBits, kStepped}},
      {"or", {kBitwise, kIgnoresHighBits, kStepped}},
      {"xor", {kBitwise, kIgnoresHighBits, kStepped}},
      {"shift left", {kBitwise, kShifts, kStepped}},
      {"shift right", {kBitwise, kShifts, kStepped}},
      {"rounded shift right", {kBitwise, kShifts, kStepped}},
      {"scaled multiply", {kBitwise, kStepped}},
      {"equal", {kGivesBool, kStepped}},
      {"not equal", {kGivesBool, kStepped}},
      {"less", {kGivesBool, kStepped}},
      {"less or equal", {kGivesBool, kStepped}},
      {"greater", {kGivesBool, kStepped}},
      {"greater or equal", {kGivesBool, kStepped}},
  });
  static constexpr auto kKindNames = names_of_kinds(kKinds);

  Kind kind = Kind::kAdd;
  int32_t shift = 1;  // From 1 to 63.

  Traits kind_traits() const { return kKinds[static_cast<size_t>(kind)].traits; }
  bool gives_bool() const { return kind_traits().has(kGivesBool); }

  Shape infer(Inputs inputs, const Tensor& output) const {
    using enum Kind;
    need_inputs(inputs, 2, 2);
    need_activations(inputs, output);
    // No 64 bits hold both every u64 and a negative number.
    const bool is_shift = has_trait(*this, kShifts);
    for (const size_t at : {0, 1}) {
      if (inputs[at]->type == DataType::kU64 && !has_trait(*this, kIgnoresHighBits) && !is_shift &&
          kind != kPower)
        need_type(*inputs[1 - at], info(inputs[1 - at]->type).min == 0, "unsigned beside a u64");
    }
    if (has_trait(*this, kBitwise)) need_plain(inputs, output);
    if (kind == kShiftRightRounded) need_type(output, info(output.type).min < 0, "signed");
    if (kind == kScaledMultiply) need_words(inputs, output);
    if (kind == kScaledMultiply && (shift < 1 || shift > 63))
      refuse("a shift of {} is not from 1 to 63", shift);
    if (is_shift) need_type(output, output.type == inputs[0]->type, "of the type that is shifted");
    if (gives_bool()) need_bool(output);
    if (kind == kPower && output.format().is_plain()) need_plain(inputs, output);
    return broadcast_all(inputs);
  }
};

struct Select {
  static constexpr std::string_view kName = "Select";
  static constexpr std::string_view kMeaning =
      "The second input where the first is true and the third elsewhere, with broadcasting.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kBroadcasts, Trait::kDropsValues,
                                  Trait::kKeepsSmall};

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 3, 3);
    need_activations(inputs, output);
    return broadcast_all(inputs);
  }
};

struct Rescale {
  static constexpr std::string_view kName = "Rescale";
  static constexpr std::string_view kMeaning =
      "Exact on stored integers: (x - its zero point) * multiplier / 2^shift, rounded, plus the result's "
      "zero point, saturated. One multiplier and shift, or one for each index of the last axis. An i64 "
      "input may hold 48 bits, with no zero point, multipliers of 15 bits and single rounding.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kIntegerArithmetic};
  enum class Rounding : uint8_t {
    kSingle,  // Half up.
    kDouble,  // TOSA's: with a shift above 31, 2^30 is first added to the product, away from zero.
    kTflite   // With a shift above 31: half up at bit 31, and then half away from zero.
  };

  std::vector<int32_t> multipliers;  // From 0.
  std::vector<int32_t> shifts;       // From 0 to 62.
  Rounding rounding = Rounding::kSingle;

  void check(int64_t channels) const {
    if (multipliers.size() != shifts.size() || (shifts.size() != 1 && std::ssize(shifts) != channels))
      refuse("it needs one multiplier and shift, or one for each of {} channels", channels);
    if (std::ranges::min(multipliers) < 0) refuse("a multiplier is negative");
    if (const auto [least, most] = std::ranges::minmax(shifts); least < 0 || most > 62)
      refuse("a shift of {} is not from 0 to 62", least < 0 ? least : most);
  }

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 1, 1);
    need_ordered(inputs, output);
    const Tensor& input = *inputs[0];
    need_type(input, !input.format().is_float(), "an integer");
    need_type(output,
              !output.format().is_float() && output.type != DataType::kBool && output.type != DataType::kI64,
              "an integer of up to 32 bits");
    check(with_rank(input.shape, 1).back());
    const bool suits_48_bits = std::ranges::max(multipliers) <= INT16_MAX && std::ranges::min(shifts) > 0 &&
                               rounding == Rounding::kSingle && input.encoding().zero_point == 0;
    if (input.type == DataType::kI64 && !suits_48_bits)
      refuse("from 48 bits it needs multipliers of 15 bits, a shift, single rounding and no zero point");
    return inputs[0]->shape;
  }
};

struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  static constexpr std::string_view kMeaning = "Maps each stored byte to another.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kIsTable};

  std::array<uint8_t, 256> table{};

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 1, 1);
    need_activations(inputs, output);
    for (const Tensor* tensor : {inputs[0], &output})
      need_type(*tensor, info(tensor->type).bits == 8, "of 8 bits");
    return inputs[0]->shape;
  }
};

struct Table {
  static constexpr std::string_view kName = "Table";
  static constexpr std::string_view kMeaning =
      "From i16 to i32, as in TOSA: the upper 9 bits pick one of 513 entries, and the lower 7 go exactly "
      "that many 128ths of the way to the next. The result has 7 bits of fraction.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kIsTable, Trait::kIntegerArithmetic};
  static constexpr size_t kEntries = 513;

  std::vector<int16_t> entries;

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 1, 1);
    need_activations(inputs, output);
    need_type(*inputs[0], inputs[0]->type == DataType::kI16, "i16");
    need_type(output, output.type == DataType::kI32, "i32");
    if (entries.size() != kEntries) refuse("its table has {} entries, not {}", entries.size(), kEntries);
    return inputs[0]->shape;
  }
};

struct ScaleShift {
  static constexpr std::string_view kName = "ScaleShift";
  static constexpr std::string_view kMeaning =
      "x * scale + shift, with constants along the last axis. The shift may be left out.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kRealArithmetic};

  Shape infer(Inputs inputs, const Tensor& output) const {
    need_inputs(inputs, 2, 3);
    need_ordered(inputs.first(1), output);
    for (const Tensor* parameter : inputs.subspan(1))
      need_constant(*parameter, with_rank(inputs[0]->shape, 1).back());
    return inputs[0]->shape;
  }
};

// Only passes make these.
struct Formula {
  static constexpr std::string_view kName = "Formula";
  static constexpr std::string_view kMeaning =
      "Element-wise operators that the compiler has joined into one loop.";
  static constexpr Traits kTraits{Trait::kElementWise, Trait::kBroadcasts};
  using Function = std::variant<Unary, Binary, Select, Rescale, Table>;

  // Values are numbered: the node's inputs, and then the steps. The last is the result.
  struct Step {
    Function function;
    std::vector<size_t> arguments;
    std::vector<Format> read_as;  // For each argument, whose stored values it may give another encoding.
    Format format;

    bool has(Trait trait) const;
    bool is_integer() const;  // Whether it is exact integer arithmetic.
    bool rescales_by_channel() const;
  };

  std::vector<Step> steps;

  // It reads past reshapes, so its result may have axes of one in front that no input has.
  Shape infer(Inputs inputs, const Tensor& output) const {
    return with_rank(broadcast_all(inputs), output.shape.size());
  }
};

#define HEXLANE_ELEMENT_OPERATORS(X) \
  X(Unary) X(Binary) X(Select) X(Rescale) X(Lookup) X(Table) X(ScaleShift) X(Formula)

}  // namespace hexlane::graph

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler_bridge/graph/tensor.h"

namespace hexlane::graph {

// Operators are defined on the real numbers that their tensors stand for, so inputs and result may each
// have any format unless one says otherwise. Each one's `infer` refuses what it cannot take, and otherwise
// gives the shape of its result. `kMeaning` is its row in docs/operators.md.
using Inputs = std::span<const Tensor* const>;

struct Unary {
  static constexpr std::string_view kName = "Unary";
  static constexpr std::string_view kMeaning =
      "A function of one input. On plain integers, those that give integers are exact.";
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
  static constexpr std::array<std::string_view, 35> kKindNames{
      "convert", "relu", "gelu", "sigmoid", "tanh", "softplus", "cast", "clamp", "leaky relu", "elu",
      "hard sigmoid", "hard swish", "gelu by tanh", "silu", "erf", "exp", "log", "sqrt", "rsqrt", "reciprocal",
      "square", "abs", "negate", "sign", "floor", "ceil", "round", "sin", "cos", "atan", "asin", "not",
      "leading zeros", "is nan", "is infinite"};
  // clang-format on

  Kind kind = Kind::kConvert;
  double alpha = 0;
  double beta = 0;

  bool gives_bool() const { return kind >= Kind::kIsNan; }
  bool keeps_integers() const;
  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Binary {
  static constexpr std::string_view kName = "Binary";
  static constexpr std::string_view kMeaning =
      "With NumPy's broadcasting. Plain integers are exact, wrap, and divide towards zero; x / 0 is then 0, "
      "and a "
      "negative power is 1 / x^n. "
      "In a quantised result x / 0 saturates, and 0 / 0 is 0.";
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
  static constexpr std::array<std::string_view, 25> kKindNames{
      "add", "subtract", "multiply", "divide", "minimum", "maximum", "prelu", "power", "squared difference",
      "floor divide", "modulo", "remainder", "and", "or", "xor", "shift left", "shift right",
      "rounded shift right", "scaled multiply", "equal", "not equal", "less", "less or equal", "greater", "greater or equal"};
  // clang-format on

  Kind kind = Kind::kAdd;
  int32_t shift = 1;  // From 1 to 63.

  bool gives_bool() const { return kind >= Kind::kEqual; }
  bool is_bitwise() const { return kind >= Kind::kAnd && kind <= Kind::kScaledMultiply; }
  bool divides() const {
    return kind == Kind::kDivide || (kind >= Kind::kFloorDivide && kind <= Kind::kRemainder);
  }

  // Whether the low bits of an integer result depend only on those of the inputs.
  bool ignores_high_bits() const {
    return kind <= Kind::kMultiply || kind == Kind::kSquaredDifference ||
           (kind >= Kind::kAnd && kind <= Kind::kXor);
  }
  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Select {
  static constexpr std::string_view kName = "Select";
  static constexpr std::string_view kMeaning =
      "The second input where the first is true and the third elsewhere, with broadcasting.";

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Rescale {
  static constexpr std::string_view kName = "Rescale";
  static constexpr std::string_view kMeaning =
      "Exact on stored integers: (x - its zero point) * multiplier / 2^shift, rounded, plus the result's "
      "zero point, saturated. One multiplier and shift, or one for each index of the last axis. An i64 "
      "input may hold 48 bits, with no zero point, multipliers of 15 bits and single rounding.";
  enum class Rounding : uint8_t {
    kSingle,  // Half up.
    kDouble,  // TOSA's: with a shift above 31, 2^30 is first added to the product, away from zero.
    kTflite   // With a shift above 31: half up at bit 31, and then half away from zero.
  };

  std::vector<int32_t> multipliers;  // From 0.
  std::vector<int32_t> shifts;       // From 0 to 62.
  Rounding rounding = Rounding::kSingle;

  void check(int64_t channels) const;
  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  static constexpr std::string_view kMeaning = "Maps each stored byte to another.";

  std::array<uint8_t, 256> table{};

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct Table {
  static constexpr std::string_view kName = "Table";
  static constexpr std::string_view kMeaning =
      "From i16 to i32, as in TOSA: the upper 9 bits pick one of 513 entries, and the lower 7 go exactly "
      "that many 128ths of the way to the next. The result has 7 bits of fraction.";
  static constexpr size_t kEntries = 513;

  std::vector<int16_t> entries;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

struct ScaleShift {
  static constexpr std::string_view kName = "ScaleShift";
  static constexpr std::string_view kMeaning =
      "x * scale + shift, with constants along the last axis. The shift may be left out.";

  Shape infer(Inputs inputs, const Tensor& output) const;
};

// Only passes make these.
struct Formula {
  static constexpr std::string_view kName = "Formula";
  static constexpr std::string_view kMeaning =
      "Element-wise operators that the compiler has joined into one loop.";
  using Function = std::variant<Unary, Binary, Select, Rescale, Table>;

  // Values are numbered: the node's inputs, and then the steps. The last is the result.
  struct Step {
    Function function;
    std::vector<size_t> arguments;
    std::vector<Format> read_as;  // For each argument, whose stored values it may give another encoding.
    Format format;

    bool is_integer() const;  // Whether it is exact integer arithmetic.
  };

  std::vector<Step> steps;

  Shape infer(Inputs inputs, const Tensor& output) const;
};

}  // namespace hexlane::graph

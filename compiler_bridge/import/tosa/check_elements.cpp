// The rules of the operators that compute on elements: broadcasts, zero points and constant operands.
#include <algorithm>
#include <cmath>

#include "compiler_bridge/import/tosa/check.h"

namespace hexlane::tosa {
namespace {

double zero_point(const Check& check, size_t index) {
  const std::vector<double> values = check.known_reals(index);
  return values.empty() ? 0 : values[0];
}

void check_broadcast_of(const Check& check, size_t inputs, std::string_view rule) {
  Shape shape = check.input().shape;
  for (size_t next = 1; next < inputs; ++next) {
    const Shape& other = check.input(next).shape;
    const std::string facts =
        fmt::format("it cannot broadcast {} with {}", to_string(shape), to_string(other));
    check.error_if(shape.size() != other.size(), "rank(shape1) != rank(shape2)", "{}", facts);
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) shape[i] = other[i];
      check.error_if(other[i] != 1 && other[i] != shape[i], "shape2[i] != 1 && shape2[i] != shape[i]", "{}",
                     facts);
    }
  }
  check.error_if(check.output().shape != shape, rule,
                 "the output has shape {}, but the inputs broadcast to {}", to_string(check.output().shape),
                 to_string(shape));
}

// `side` is "in" or "out".
void check_rescale_zero_point(const Check& check, size_t index, std::string_view side) {
  const Value& operand = check.input(index);
  const auto stored = static_cast<int64_t>(zero_point(check, index));
  if (operand.type == Type::kInt16 && check.flag(fmt::format("{}put_unsigned", side))) {
    const auto value = static_cast<uint16_t>(stored);
    check.error_if(
        value != 0 && value != 32768,
        fmt::format("{0}_t == i16_t && {0}put_unsigned && {0}put_zp != 0 && {0}put_zp != 32768", side),
        "the zero point is {}", value);
  } else {
    check.error_if(
        operand.type != Type::kInt8 && stored != 0,
        fmt::format("{0}_t != i8_t && ({0}_t != i16_t || !{0}put_unsigned) && {0}put_zp != 0", side),
        "the zero point is {} and its type is {}", stored, type_name(operand));
  }
}

void check_rescale_modes(const Check& check) {
  const Type in = check.input().type;
  const Type out = check.output().type;
  const bool scale32 = check.flag("scale32");
  const bool input_unsigned = check.flag("input_unsigned");
  const bool output_unsigned = check.flag("output_unsigned");
  const std::string& rounding = check.word("rounding_mode");
  const std::pair<bool, std::string_view> rules[] = {
      {scale32 && in == Type::kInt48, "scale32 && in_t == i48_t"},
      {!scale32 && rounding == "DOUBLE_ROUND", "!scale32 && rounding_mode == DOUBLE_ROUND"},
      {input_unsigned && output_unsigned, "input_unsigned && output_unsigned"},
      {out == Type::kInt32 && input_unsigned, "out_t == i32_t && input_unsigned"},
      {in == Type::kInt32 && output_unsigned, "in_t == i32_t && output_unsigned"},
      {in == Type::kInt48 && output_unsigned, "in_t == i48_t && output_unsigned"},
      {in == Type::kInt48 && input_unsigned, "in_t == i48_t && input_unsigned"},
      {in == Type::kInt32 && input_unsigned, "in_t == i32_t && input_unsigned"},
      {out == Type::kInt32 && output_unsigned, "out_t == i32_t && output_unsigned"},
  };
  for (const auto& [is_error, rule] : rules) {
    check.error_if(is_error, rule, "it takes {}{} to {}{}, with a {}-bit multiplier and {}",
                   input_unsigned ? "unsigned " : "", type_name(check.input()),
                   output_unsigned ? "unsigned " : "", type_name(check.output()), scale32 ? 32 : 16,
                   rounding);
  }
}

}  // namespace

void check_zero_point(const Check& check, size_t index, std::string_view type, std::string_view name) {
  const double value = zero_point(check, index);
  check.error_if(check.input(index).type != Type::kInt8 && value != 0,
                 fmt::format("{} != i8_t && {} != 0", type, name), "the zero point is {} and its type is {}",
                 value, type_name(check.input(index)));
}

// Version 1.0.1 prints this rule without its negation, against its own comment and the reference model.
void check_matmul(const Check& check) {
  const double a = zero_point(check, 2);
  const double b = zero_point(check, 3);
  check.error_if(check.input().type != Type::kInt8 && (a != 0 || b != 0),
                 "in_t != i8_t && (A_zp != 0 || B_zp != 0)",
                 "the zero points are {} and {} and their type is {}", a, b, type_name(check.input()));
}

void check_negate(const Check& check) {
  check_zero_point(check, 1, "in_out_t", "input1_zp");
  check_zero_point(check, 2, "in_out_t", "output_zp");
}

void check_clamp(const Check& check) {
  const double low = check.real("min_val");
  const double high = check.real("max_val");
  const auto error_if = [&](bool is_error, std::string_view rule) {
    check.error_if(is_error, rule, "min_val is {} and max_val is {}, for {}", low, high,
                   type_name(check.input()));
  };
  error_if(high < low, "max_val < min_val");
  error_if(std::isnan(low) || std::isnan(high), "isNaN(min_val) || isNaN(max_val)");
  if (is_float(check.input().type)) return;
  const double limit = std::ldexp(1, info(storage_of(check.input())).bits - 1);
  error_if(low < -limit || high >= limit || low != std::floor(low) || high != std::floor(high),
           kAttributesRule);
}

void check_table(const Check& check) {
  const int64_t wanted = check.input().type == Type::kInt8 ? 256 : 513;
  check.require(check.size("TABLE_SIZE") == wanted, "length(table) == TABLE_SIZE",
                "the table has {} entries, but {} needs {}", check.size("TABLE_SIZE"),
                type_name(check.input()), wanted);
}

void check_rescale(const Check& check) {
  check_rescale_zero_point(check, 3, "in");
  check_rescale_zero_point(check, 4, "out");
  check_rescale_modes(check);
  const Shape& shape = check.input().shape;
  const bool per_channel = check.flag("per_channel");
  check.error_if(per_channel && shape.empty(), "per_channel && rank(input) < 1", "the input has rank 0");
  check.need_size("NC", per_channel ? shape.back() : 1);
  const bool scale32 = check.flag("scale32");
  check.error_if(check.input(1).type != (scale32 ? Type::kInt32 : Type::kInt16), kInputsRule,
                 "multiplier has type {}, but scale32 is {}", type_name(check.input(1)), scale32);
  for (const int64_t multiplier : check.known_integers(1)) {
    check.require(multiplier >= 0, "multiplier >= 0", "a multiplier is {}", multiplier);
  }
  for (const int64_t shift : check.known_integers(2)) {
    check.require(2 <= shift && shift <= 62, "2 <= shift && shift <= 62", "a shift is {}", shift);
  }
}

void check_broadcast(const Check& check) {
  check_broadcast_of(check, 2, "shape != broadcast_shape(shape1, shape2)");
}

void check_select(const Check& check) {
  check_broadcast_of(check, 3, "shape != broadcast_shape(broadcast_shape(shape1, shape2), shape3)");
}

void check_shift(const Check& check) {
  check_broadcast(check);
  const int most = info(storage_of(check.input())).bits - 1;
  const std::string rule = fmt::format("0 <= value2 && value2 <= {}", most);
  for (const int64_t count : check.known_integers(1)) {
    check.require(0 <= count && count <= most, rule, "it shifts {} by {}", type_name(check.input()), count);
  }
}

void check_division(const Check& check) {
  check_broadcast(check);
  check.require(std::ranges::count(check.known_integers(1), 0) == 0, "value2 != 0",
                "a constant divisor is 0");
}

void check_multiply(const Check& check) {
  check_broadcast(check);
  for (const int64_t shift : check.known_integers(2)) {
    check.require(0 <= shift && shift <= 63, "0 <= shift && shift <= 63", "the shift is {}", shift);
    check.require(check.input().type == Type::kInt32 || shift == 0, "in_t == i32_t || shift == 0",
                  "the shift is {} and the inputs are {}", shift, type_name(check.input()));
  }
}

void check_power(const Check& check) {
  check_broadcast(check);
  for (const size_t index : {0, 1}) {
    for (const double value : check.known_reals(index)) {
      check.require(std::isfinite(value), "is_finite(value1) && is_finite(value2)", "input{} holds {}",
                    index + 1, value);
      check.require(index == 1 || value >= 0, "value1 >= 0", "input1 holds {}", value);
    }
  }
}

}  // namespace hexlane::tosa

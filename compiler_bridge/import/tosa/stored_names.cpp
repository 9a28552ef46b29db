#include "compiler_bridge/import/tosa/stored_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "isa/support/text.h"

namespace hexlane::tosa {
namespace {

constexpr std::string_view kOperators080 =
    "ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL MAX_POOL2D TRANSPOSE_CONV2D "
    "CLAMP RESERVED SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR INTDIV "
    "LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL POW SUB "
    "TABLE ABS BITWISE_NOT CEIL CLZ EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SELECT EQUAL GREATER "
    "GREATER_EQUAL REDUCE_ANY REDUCE_ALL REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE "
    "REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE CONST IDENTITY CUSTOM COND_IF "
    "WHILE_LOOP FFT2D RFFT2D ERF DIM";

constexpr std::string_view kOperators1 =
    "ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL MAX_POOL2D RFFT2D TRANSPOSE_CONV2D CLAMP "
    "ERF SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR INTDIV LOGICAL_AND "
    "LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL POW SUB TABLE ABS "
    "BITWISE_NOT CEIL CLZ COS EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SIN SELECT EQUAL GREATER "
    "GREATER_EQUAL REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE "
    "REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE CONST IDENTITY CUSTOM COND_IF "
    "WHILE_LOOP VARIABLE VARIABLE_WRITE VARIABLE_READ CONST_SHAPE "
    // 1.1 adds these.
    "MATMUL_T_BLOCK_SCALED CAST_FROM_BLOCK_SCALED CAST_TO_BLOCK_SCALED DIM CONCAT_SHAPE ADD_SHAPE SUB_SHAPE "
    "MUL_SHAPE SLICE_SHAPE EXP2_SHAPE LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE MAX_SHAPE MIN_SHAPE MOD_SHAPE "
    "DIV_CEIL_SHAPE DIV_FLOOR_SHAPE ASSERT_EQUAL_SHAPE CONV2D_BLOCK_SCALED MAX_POOL2D_ADAPTIVE "
    "AVG_POOL2D_ADAPTIVE RESHAPE_BLOCK_SCALED ROW_GATHER_BLOCK_SCALED ROW_GATHER MATMUL_T ARGMIN";

constexpr std::string_view kTypes080 = "bool uint8 int4 int8 int16 int32 int48 fp32 uint16 fp16 bf16 shape";
constexpr std::string_view kTypes1 =
    "bool int4 int8 int16 int32 int48 fp32 fp16 bf16 shape fp8e4m3 fp8e5m2 "
    "fp6e2m3 fp6e3m2 fp4e2m1 fp8ue8m0 int64 mxint8";

}  // namespace

std::string enum_name(std::string_view words, uint32_t code, std::string_view prefix) {
  const std::vector<std::string_view> names = split(words, ' ');
  if (code == 0 || code > names.size()) return fmt::format("{}{}", prefix, code);
  return std::string(names[code - 1]);
}

std::string operator_name(Schema schema, uint32_t code) {
  return enum_name(schema == Schema::k080 ? kOperators080 : kOperators1, code, "OPERATOR_");
}

std::string stored_type_name(Schema schema, uint32_t code) {
  return enum_name(schema == Schema::k080 ? kTypes080 : kTypes1, code, "type_");
}

std::string accumulator_name(std::string_view type) {
  std::string name(type);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

}  // namespace hexlane::tosa

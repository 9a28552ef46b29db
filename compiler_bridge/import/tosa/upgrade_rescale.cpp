#include "compiler_bridge/import/tosa/upgrade.h"

namespace hexlane::tosa {
namespace {

// The input or the output of a RESCALE. It is unsigned if its type or its flag says so.
struct RescaleSide {
  RescaleSide(const Value& value, bool flag, int64_t stated)
      : type(value.type), is_unsigned(value.is_unsigned || flag), zero_point(stated) {
    if (is_unsigned && zero_point < 0 && zero_point >= -range() / 2) zero_point += range();
  }

  int64_t range() const { return narrow_range(type); }
  int64_t signed_zero_point() const {
    const bool wraps = is_unsigned && zero_point >= range() / 2 && zero_point < range();
    return wraps ? zero_point - range() : zero_point;
  }
  bool is_valid_unsigned() const {
    if (!is_unsigned || range() == 0) return false;
    return type == Type::kInt8 ? zero_point >= 0 && zero_point < range()
                               : zero_point == 0 || zero_point == range() / 2;
  }
  void become_int32() { *this = {{.type = Type::kInt32}, false, 0}; }

  Type type;
  bool is_unsigned;
  int64_t zero_point;
};

void add_rescale_operands(Upgrade& op, const RescaleSide& in, const RescaleSide& out) {
  enum Field : uint8_t { kMultiplier = 2, kShift, kScale32, kDoubleRound, kPerChannel };
  const FlatTable& table = op.table();
  op.add_operand("multiplier", table.flag(kScale32) ? Type::kInt32 : Type::kInt16, op.list(kMultiplier));
  op.add_operand("shift", Type::kInt8, op.list(kShift));
  op.add_operand("input_zp", in.type, {in.signed_zero_point()});
  op.add_operand("output_zp", out.type, {out.signed_zero_point()});
  op.set("scale32", int64_t{table.flag(kScale32)});
  op.set("rounding_mode", table.flag(kDoubleRound) ? "DOUBLE_ROUND" : "SINGLE_ROUND");
  op.set("per_channel", int64_t{table.flag(kPerChannel)});
  op.set("input_unsigned", int64_t{in.is_unsigned});
  op.set("output_unsigned", int64_t{out.is_unsigned});
}

}  // namespace

// In 1.0 an unsigned side faces only a signed one of up to 16 bits. Any other is spelt out in int32.
void upgrade_rescale(Upgrade& op) {
  enum Field : uint8_t { kInputZeroPoint, kOutputZeroPoint, kInputUnsigned = 7, kOutputUnsigned };
  RescaleSide in(op.input(), op.table().flag(kInputUnsigned), op.integer(kInputZeroPoint));
  RescaleSide out(op.output(), op.table().flag(kOutputUnsigned), op.integer(kOutputZeroPoint));
  const bool widens_input =
      in.is_valid_unsigned() && (out.is_unsigned || (in.type == Type::kInt8 && out.range() == 0));
  const bool widens_output = out.is_valid_unsigned() && (in.is_unsigned || in.type == Type::kInt48 ||
                                                         (in.range() == 0 && out.type == Type::kInt8));
  if (widens_input) {
    const size_t centred = op.with_number("SUB", zero_extended(op, op.operation().inputs[0]), in.zero_point);
    op.operation().inputs[0] = centred;
    in.become_int32();
  }
  if (!widens_output) return add_rescale_operands(op, in, out);
  const RescaleSide declared = out;
  out.become_int32();
  add_rescale_operands(op, in, out);
  const size_t moved = op.with_number("ADD", op.run_into(Type::kInt32), declared.zero_point);
  op.conclude("CAST", {op.with_number("MINIMUM", op.with_number("MAXIMUM", moved, 0), declared.range() - 1)});
}

}  // namespace hexlane::tosa

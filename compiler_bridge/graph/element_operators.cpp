#include <algorithm>
#include <cmath>

#include "compiler_bridge/graph/requirements.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

Shape broadcast_all(Inputs inputs) {
  Shape result;
  for (const Tensor* input : inputs) result = broadcast_shapes(result, input->shape);
  return result;
}

void need_plain(Inputs inputs, const Tensor& output) {
  for (const Tensor* input : inputs)
    need_type(*input, input->format().is_plain(), "a plain integer or a bool");
  need_type(output, output.format().is_plain(), "a plain integer or a bool");
}

void need_bool(const Tensor& tensor) { need_type(tensor, tensor.type == DataType::kBool, "bool"); }

void need_words(Inputs inputs, const Tensor& output) {
  need_plain(inputs, output);
  for (const Tensor* input : inputs) need_type(*input, input->type == DataType::kI32, "i32");
  need_type(output, output.type == DataType::kI32, "i32");
}

}  // namespace

bool Unary::keeps_integers() const {
  using enum Kind;
  constexpr std::array kExact{kConvert, kCast,  kRelu, kSquare, kAbs, kNegate,
                              kSign,    kFloor, kCeil, kRound,  kNot, kLeadingZeros};
  if (kind == kClamp) return alpha == std::floor(alpha) && beta == std::floor(beta);
  return std::ranges::count(kExact, kind) > 0;
}

Shape Unary::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  if (kind == Kind::kNot) need_plain(inputs, output);
  if (kind == Kind::kLeadingZeros) need_words(inputs, output);
  if (gives_bool()) need_bool(output);
  if (std::isnan(alpha) || std::isnan(beta)) refuse("one of its parameters is not a number");
  return inputs[0]->shape;
}

Shape Binary::infer(Inputs inputs, const Tensor& output) const {
  using enum Kind;
  need_inputs(inputs, 2, 2);
  need_activations(inputs, output);
  // No 64 bits hold both every u64 and a negative number.
  const bool is_shift = kind >= kShiftLeft && kind <= kShiftRightRounded;
  for (const size_t at : {0, 1}) {
    if (inputs[at]->type == DataType::kU64 && !ignores_high_bits() && !is_shift && kind != kPower)
      need_type(*inputs[1 - at], info(inputs[1 - at]->type).min == 0, "unsigned beside a u64");
  }
  if (is_bitwise()) need_plain(inputs, output);
  if (kind == kShiftRightRounded) need_type(output, info(output.type).min < 0, "signed");
  if (kind == kScaledMultiply) need_words(inputs, output);
  if (kind == kScaledMultiply && (shift < 1 || shift > 63))
    refuse("a shift of {} is not from 1 to 63", shift);
  if (is_shift) need_type(output, output.type == inputs[0]->type, "of the type that is shifted");
  if (gives_bool()) need_bool(output);
  if (kind == kPower && output.format().is_plain()) need_plain(inputs, output);
  return broadcast_all(inputs);
}

Shape Select::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 3, 3);
  need_activations(inputs, output);
  return broadcast_all(inputs);
}

void Rescale::check(int64_t channels) const {
  if (multipliers.size() != shifts.size() || (shifts.size() != 1 && std::ssize(shifts) != channels))
    refuse("it needs one multiplier and shift, or one for each of {} channels", channels);
  if (std::ranges::min(multipliers) < 0) refuse("a multiplier is negative");
  if (const auto [least, most] = std::ranges::minmax(shifts); least < 0 || most > 62)
    refuse("a shift of {} is not from 0 to 62", least < 0 ? least : most);
}

Shape Rescale::infer(Inputs inputs, const Tensor& output) const {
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

Shape Lookup::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  for (const Tensor* tensor : {inputs[0], &output})
    need_type(*tensor, info(tensor->type).bits == 8, "of 8 bits");
  return inputs[0]->shape;
}

Shape Table::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  need_type(*inputs[0], inputs[0]->type == DataType::kI16, "i16");
  need_type(output, output.type == DataType::kI32, "i32");
  if (entries.size() != kEntries) refuse("its table has {} entries, not {}", entries.size(), kEntries);
  return inputs[0]->shape;
}

Shape ScaleShift::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 2, 3);
  need_ordered(inputs.first(1), output);
  for (const Tensor* parameter : inputs.subspan(1))
    need_constant(*parameter, with_rank(inputs[0]->shape, 1).back());
  return inputs[0]->shape;
}

Shape Formula::infer(Inputs inputs, const Tensor&) const { return broadcast_all(inputs); }

bool Formula::Step::is_integer() const {
  if (std::holds_alternative<Rescale>(function) || std::holds_alternative<Table>(function)) return true;
  const auto values = std::span(read_as).subspan(std::holds_alternative<Select>(function) ? 1 : 0);
  const auto is_as_result = [&](const Format& value) { return value == format; };
  if (values.size() < read_as.size() && !format.is_float() && std::ranges::all_of(values, is_as_result))
    return true;
  const auto* unary = std::get_if<Unary>(&function);
  return format.is_plain() && std::ranges::all_of(values, &Format::is_plain) &&
         (unary == nullptr || unary->keeps_integers());
}

}  // namespace hexlane::graph

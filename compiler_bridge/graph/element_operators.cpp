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

bool all_of_one_type(Inputs inputs) {
  return std::ranges::all_of(inputs, [&](const Tensor* input) { return input->type == inputs[0]->type; });
}

}  // namespace

bool Unary::keeps_integers() const {
  using enum Kind;
  constexpr std::array kExact{kConvert, kCast,  kRelu, kSquare, kAbs, kNegate,
                              kSign,    kFloor, kCeil, kRound,  kNot};
  if (kind == kClamp) return alpha == std::floor(alpha) && beta == std::floor(beta);
  return std::ranges::count(kExact, kind) > 0;
}

Shape Unary::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  (kind == Kind::kCast || kind == Kind::kNot ? need_activations : need_ordered)(inputs, output);
  if (kind == Kind::kNot) need_plain(inputs, output);
  if (gives_bool()) need_bool(output);
  if (std::isnan(alpha) || std::isnan(beta)) refuse("one of its parameters is not a number");
  return inputs[0]->shape;
}

Shape Binary::infer(Inputs inputs, const Tensor& output) const {
  using enum Kind;
  need_inputs(inputs, 2, 2);
  const bool ignores_sign = kind <= kMultiply || is_bitwise() || kind == kEqual || kind == kNotEqual;
  const bool stays_in_type = all_of_one_type(inputs) && (gives_bool() || output.type == inputs[0]->type);
  (ignores_sign && stays_in_type ? need_activations : need_ordered)(inputs, output);
  if (is_bitwise()) need_plain(inputs, output);
  if (kind == kShiftLeft || kind == kShiftRight)
    need_type(output, output.type == inputs[0]->type, "of the type that is shifted");
  if (gives_bool()) need_bool(output);
  if (kind == kPower) need_type(output, !output.format().is_plain(), "a float or quantised for a power");
  return broadcast_all(inputs);
}

Shape Select::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 3, 3);
  const bool stays_in_type = all_of_one_type(inputs.subspan(1)) && output.type == inputs[1]->type;
  (stays_in_type ? need_activations : need_ordered)(inputs, output);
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
  for (const Tensor* tensor : {inputs[0], &output})
    need_type(*tensor, !tensor->format().is_float() && info(tensor->type).bits <= 32,
              "an integer of up to 32 bits");
  need_type(output, output.type != DataType::kBool, "an integer");
  check(with_rank(inputs[0]->shape, 1).back());
  return inputs[0]->shape;
}

Shape Lookup::infer(Inputs inputs, const Tensor& output) const {
  need_inputs(inputs, 1, 1);
  need_activations(inputs, output);
  for (const Tensor* tensor : {inputs[0], &output})
    need_type(*tensor, info(tensor->type).bits == 8, "of 8 bits");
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
  if (std::holds_alternative<Rescale>(function)) return true;
  const auto values = std::span(read_as).subspan(std::holds_alternative<Select>(function) ? 1 : 0);
  const auto is_as_result = [&](const Format& value) { return value == format; };
  if (values.size() < read_as.size() && !format.is_float() && std::ranges::all_of(values, is_as_result))
    return true;
  const auto* unary = std::get_if<Unary>(&function);
  return format.is_plain() && std::ranges::all_of(values, &Format::is_plain) &&
         (unary == nullptr || unary->keeps_integers());
}

}  // namespace hexlane::graph

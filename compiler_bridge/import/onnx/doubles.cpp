#include "compiler_bridge/import/onnx/doubles.h"

#include <functional>

#include "compiler_bridge/compose/lists.h"
#include "isa/support/error.h"

namespace hexlane::onnx_import {
namespace {

using Operands = std::span<const std::optional<Value>>;

// They give some of their operands' values, perhaps with another sign.
constexpr std::string_view kKeepingValues =
    "Abs Clip Concat ConcatFromSequence Expand Flatten Gather GatherElements GatherND Identity Max Min Neg "
    "Pad "
    "ReduceMax ReduceMin Relu Reshape SequenceAt SequenceConstruct Shape Size Slice Split SplitToSequence "
    "Squeeze "
    "Tile Transpose Trilu Unsqueeze Where";

// A last bit of an operand can change their results by a whole step.
constexpr std::string_view kStepping =
    "ArgMax ArgMin Ceil Equal Floor Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Mod Range Round Sign";

// From exact operands, fp32 gives their results as well as it can hold them.
constexpr std::string_view kRoundingOnce =
    "Add Cos Div Erf Exp Log LogSoftmax Mul Pow Reciprocal Sigmoid Sin Softmax Sqrt Sub Tanh";

bool is_cast(const SourceNode& node) { return node.type == "Cast" || node.type == "CastLike"; }

Double worst_of(Operands inputs) {
  Double worst = Double::kNo;
  for (const std::optional<Value>& input : inputs)
    worst = std::max(worst, input ? input->as_double : Double::kNo);
  return worst;
}

bool has_values(const GraphBuilder& builder, const std::optional<Value>& value) {
  return !value || (value->kind == Value::Kind::kTensor && builder.tensor(value->id).data);
}

Double after_cast_to_double(const GraphBuilder& builder, const Value& x) {
  if (x.as_double != Double::kNo) return x.as_double;
  if (x.is_float() || info(x.type).bits <= 16) return Double::kExact;
  return has_values(builder, x) ? held_as_floats(builder.tensor(x.id).real_values()) : Double::kRounded;
}

// Sizes are often scaled in doubles, so arithmetic on constants is done again, to see if it lost anything.
Double after_folding(const GraphBuilder& builder, const SourceNode& node, Operands inputs) {
  static const std::map<std::string, std::function<double(double, double)>> functions{
      {"Add", std::plus()}, {"Sub", std::minus()}, {"Mul", std::multiplies()}, {"Div", std::divides()}};
  const auto function = functions.find(node.type);
  if (function == functions.end() || inputs.size() != 2) return Double::kRounded;
  const auto& left = inputs[0];
  const auto& right = inputs[1];
  if (!left || !right) return Double::kRounded;
  const std::vector<double> a = builder.tensor(left->id).real_values();
  const std::vector<double> b = builder.tensor(right->id).real_values();
  if (a.size() > 1 && b.size() > 1 && left->shape != right->shape) return Double::kRounded;
  std::vector<double> results(std::max(a.size(), b.size()));
  for (size_t at = 0; at < results.size(); ++at)
    results[at] = function->second(a[at % a.size()], b[at % b.size()]);
  return held_as_floats(results);
}

bool all_have_values(const GraphBuilder& builder, Operands inputs) {
  return std::ranges::all_of(inputs, [&](const auto& input) { return has_values(builder, input); });
}

bool suffices(const GraphBuilder& builder, const SourceNode& node, Operands inputs, bool gives_floats) {
  const Double worst = worst_of(is_cast(node) ? inputs.first(1) : inputs);
  if (worst == Double::kNo || is_one_of(node.type, kKeepingValues)) return true;
  if (is_cast(node)) return gives_floats || worst == Double::kExact;
  if (is_one_of(node.type, kStepping)) return worst == Double::kExact;
  if (worst == Double::kLost) return false;
  if (all_have_values(builder, inputs)) return true;
  if (worst == Double::kExact) return is_one_of(node.type, kRoundingOnce);
  const auto is_exact_or_constant = [&](const std::optional<Value>& input) {
    return !input || input->as_double == Double::kExact || has_values(builder, input);
  };
  return is_one_of(node.type, "Mul Div") && std::ranges::all_of(inputs, is_exact_or_constant);
}

}  // namespace

void check_doubles(const GraphBuilder& builder, const SourceNode& node, Operands inputs,
                   std::span<const Value> results) {
  if (inputs.empty() || suffices(builder, node, inputs, !results.empty() && results[0].is_float())) return;
  refuse(
      "it computes in doubles, which the machine lacks, and floats could give another result; "
      "--precision fp32 runs it in floats all the same");
}

void follow_doubles(const GraphBuilder& builder, const SourceNode& node, const Attributes& attributes,
                    Operands inputs, std::vector<Value>& results) {
  const auto names_double = [&](const char* name) {
    const auto found = attributes.find(name);
    const auto* element = found == attributes.end() ? nullptr : std::get_if<int64_t>(&found->second.value);
    return element != nullptr && *element == kDouble;
  };
  Double state = worst_of(inputs);
  if (is_cast(node)) {
    const bool gives_doubles = names_double("to") || worst_of(inputs.subspan(1)) != Double::kNo;
    const auto& input = inputs[0];
    state = gives_doubles && input ? after_cast_to_double(builder, *input) : Double::kNo;
  } else if (names_double("dtype")) {
    state = Double::kExact;
  } else if (state == Double::kNo) {
    return;  // A constant has its own.
  } else if (state == Double::kExact && !is_one_of(node.type, kKeepingValues) &&
             !is_one_of(node.type, "Ceil Floor Round Sign")) {
    state = all_have_values(builder, inputs) ? after_folding(builder, node, inputs) : Double::kRounded;
  }
  for (Value& result : results) result.as_double = result.is_float() ? state : Double::kNo;
}

}  // namespace hexlane::onnx_import

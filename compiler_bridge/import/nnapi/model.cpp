#include "compiler_bridge/import/nnapi/model.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler_bridge/import/dependency_order.h"
#include "isa/support/error.h"

namespace hexlane::nnapi {
namespace {

struct OperandKind {
  enum class Scaling : uint8_t { kNone, kAny, kSymmetric, kAsymmetric };

  DataType type;
  bool is_tensor;
  Scaling scaling = Scaling::kNone;
};

OperandKind kind_of(int32_t code) {
  using enum DataType;
  using enum OperandKind::Scaling;
  constexpr OperandKind kKinds[] = {{kF32, false},
                                    {kI32, false},
                                    {kU32, false},
                                    {kF32, true},
                                    {kI32, true, kAny},
                                    {kU8, true, kAsymmetric},
                                    {DataType::kBool, false},
                                    {kI16, true, kSymmetric},
                                    {kF16, true},
                                    {DataType::kBool, true},
                                    {kF16, false},
                                    {kI8, true},
                                    {kU16, true, kAsymmetric},
                                    {kI8, true, kSymmetric},
                                    {kI8, true, kAsymmetric},
                                    {kU32, false}};
  if (code == kOemScalar || code == kTensorOemByte) return {kU8, code == kTensorOemByte, kAny};
  if (code < 0 || code > kModelReference) refuse("operand type {} is unknown", code);
  return kKinds[code];
}

}  // namespace

Operand Operand::of(int32_t code, Shape shape, double scale, int64_t zero_point,
                    std::optional<DataType> of_extension) {
  using enum OperandKind::Scaling;
  const OperandKind kind = of_extension ? OperandKind{*of_extension, true} : kind_of(code);
  if (!kind.is_tensor && !shape.empty()) refuse("a scalar has no dimensions");
  Shape known = shape;
  std::ranges::replace(known, 0, 1);
  check_shape(known);
  const bool scale_fits = kind.scaling == kNone
                              ? scale == 0
                              : std::isfinite(scale) && (kind.scaling == kAny ? scale >= 0 : scale > 0);
  const bool zero_fits = kind.scaling == kAsymmetric || code == kTensorOemByte
                             ? zero_point >= info(kind.type).min && zero_point <= info(kind.type).max
                             : zero_point == 0;
  if (!scale_fits || !zero_fits)
    refuse("operand type {} cannot have a scale of {} and a zero point of {}", code, scale, zero_point);
  return {code, kind.type, kind.is_tensor, std::move(shape), scale, zero_point};
}

bool Operand::has_known_shape() const {
  return !is_tensor || (!shape.empty() && std::ranges::count(shape, 0) == 0);
}

// The scale of 32-bit integers only says what a bias means, which its operation knows anyway.
graph::Format Operand::format() const {
  return scale > 0 && code != kTensorInt32 ? graph::Format{type, Encoding{scale, zero_point}}
                                           : graph::Format{type};
}

std::vector<size_t> running_order(const Model& model) {
  std::vector<bool> has_source(model.operands.size());
  for (size_t at = 0; at < has_source.size(); ++at)
    has_source[at] = model.operands[at].value ||
                     (model.operands[at].is_omitted && std::ranges::count(model.inputs, at) == 0);
  const auto give_source = [&](uint32_t operand) {
    if (has_source[operand]) refuse("operand {} gets its value in two ways", operand);
    has_source[operand] = true;
  };
  std::ranges::for_each(model.inputs, give_source);
  std::vector<size_t> order = dependency_order(sources_of(model.operations));
  std::set<uint32_t> computed;
  for (const size_t at : order) {
    const Operation& operation = model.operations[at];
    for (const uint32_t input : operation.inputs) {
      if (!has_source[input])
        refuse("operation {} reads operand {}, which nothing gives a value before it", at, input);
    }
    std::ranges::for_each(operation.outputs, give_source);
    computed.insert(operation.outputs.begin(), operation.outputs.end());
  }
  for (const uint32_t output : model.outputs) {
    if (!computed.contains(output)) refuse("no operation writes operand {}, an output of the model", output);
  }
  return order;
}

}  // namespace hexlane::nnapi

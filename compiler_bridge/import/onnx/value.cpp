#include "compiler_bridge/import/onnx/value.h"

#include "isa/support/error.h"

namespace hexlane::onnx_import {

Value Value::of(const GraphBuilder& builder, TensorId id) {
  return {Kind::kTensor, builder.tensor(id).type, builder.shape(id), id};
}

Value Value::of(GraphBuilder& builder, const Literal& literal) {
  const std::optional<DataType> held = held_as(literal.element);
  if (!held) {
    return {.kind = Kind::kUnusable,
            .problem = fmt::format("has type {}, which is not supported", element_name(literal.element))};
  }
  if (literal.element == kDouble) type_to_compute_in(builder, kDouble);
  if (is_empty(literal.shape)) return empty(*held, literal.shape);
  Value value = of(builder, builder.constant(constant_tensor(literal, *held)));
  value.has_four_bits = onnx_import::has_four_bits(literal.element);
  value.as_double = literal.as_double;
  return value;
}

TensorId operand(GraphBuilder& builder, const Value& value) {
  const Tensor& tensor = builder.tensor(value.id);
  if (!value.is_float()) return builder.relabel(value.id, {value.type});
  if (tensor.has_one_format() && tensor.type != DataType::kI4) return value.id;
  const TensorId reals = builder.constant(tensor.real_values(), Shape(tensor.shape), {value.type});
  return value.is_transposed ? builder.transpose(reals, {1, 0}) : reals;
}

TensorId unquantised(GraphBuilder& builder, const Value& value) {
  const TensorId id = operand(builder, value);
  return builder.format(id).is_quantised() ? builder.convert(id, {value.type}) : id;
}

Tensor constant_tensor(const Literal& literal, DataType type) {
  Tensor tensor = Tensor::of(literal.name, {type}, literal.shape);
  tensor.is_constant = true;
  tensor.data = literal.data;
  return tensor;
}

DataType type_to_compute_in(GraphBuilder& builder, int64_t element) {
  if (element != kDouble) return exact_type(element);
  builder.assume("The model's doubles are held as floats.");
  return DataType::kF32;
}

}  // namespace hexlane::onnx_import

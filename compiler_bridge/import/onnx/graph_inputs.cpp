#include "compiler_bridge/import/onnx/graph_inputs.h"

#include "isa/support/error.h"

namespace hexlane::onnx_import {

GraphInputs::GraphInputs(Driver& driver, const Body& body) : driver_(driver) {
  for (const Declaration& input : body.inputs) {
    const auto given = driver.options.shapes.find(input.name);
    if (given != driver.options.shapes.end()) note_named_sizes(input, given->second);
  }
}

Value GraphInputs::add(const Declaration& input) {
  if (input.element == 0) refuse("only tensors are supported");
  const DataType type = exact_type(input.element);
  const bool takes_names = input.shape && !driver_.options.shapes.contains(input.name);
  const Shape shape = driver_.input_shape(input.name, takes_names ? with_named_sizes(input) : input.shape);
  note_named_sizes(input, shape);
  if (!is_empty(shape)) return Value::of(driver_.builder, driver_.add_input(input.name, shape, {type}));
  driver_.builder.assume(fmt::format("Input '{}' has no elements, and is left out.", input.name));
  return Value::empty(type, shape);
}

Shape GraphInputs::with_named_sizes(const Declaration& declaration) const {
  Shape shape = declaration.shape.value_or(Shape{});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto named = named_sizes_.find(declaration.size_names[axis]);
    if (named != named_sizes_.end()) shape[axis] = named->second;
  }
  return shape;
}

// Exporters also use one name for sizes that differ, so --shape may disagree with it; the first one counts.
void GraphInputs::note_named_sizes(const Declaration& input, const Shape& shape) {
  if (input.size_names.size() != shape.size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string& name = input.size_names[axis];
    if (!name.empty() && name != "?") named_sizes_.emplace(name, shape[axis]);
  }
}

}  // namespace hexlane::onnx_import

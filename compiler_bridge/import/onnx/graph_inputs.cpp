#include "compiler_bridge/import/onnx/graph_inputs.h"

#include "isa/support/error.h"

namespace hexlane::onnx_import {

GraphInputs::GraphInputs(GraphBuilder& builder, const ImportOptions& options, const Body& body)
    : builder_(builder), options_(options) {
  for (const Declaration& input : body.inputs) {
    const auto given = options.shapes.find(input.name);
    if (given != options.shapes.end()) note_named_sizes(input, given->second);
  }
}

Value GraphInputs::add(const Declaration& input) {
  if (input.element == 0) refuse("only tensors are supported");
  const DataType type = exact_type(input.element);
  const auto given = options_.shapes.find(input.name);
  const bool is_given = given != options_.shapes.end();
  if (!input.shape && !is_given) refuse("it has no shape; give one with --shape {}=...", input.name);
  Shape declared = input.shape.value_or(is_given ? Shape(given->second.size(), -1) : Shape{});
  if (!is_given) declared = with_named_sizes(input);

  std::vector<std::string> assumptions;
  const Shape shape = fix_input_shape(input.name, declared, options_, assumptions);
  for (const std::string& sentence : assumptions) builder_.assume(sentence);
  note_named_sizes(input, shape);
  if (is_empty(shape)) {
    builder_.assume(fmt::format("Input '{}' has no elements, and is left out.", input.name));
    return Value::empty(type, shape);
  }
  ids_.push_back(builder_.input(input.name, shape, {type}));
  tensors_.push_back(builder_.tensor(ids_.back()));
  return Value::of(builder_, ids_.back());
}

std::optional<Blob> GraphInputs::given_value(TensorId id) {
  const size_t index = std::ranges::find(ids_, id) - ids_.begin();
  std::optional<Bytes> bytes = options_.given_input ? options_.given_input(tensors_, index) : std::nullopt;
  if (!bytes) return std::nullopt;
  builder_.assume(fmt::format("The graph is built for the given value of input '{}', and takes no other.",
                              tensors_.at(index).name));
  builder_.fix_input(id, *bytes);
  return Blob(std::move(*bytes));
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

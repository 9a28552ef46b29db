#pragma once

#include "compiler_bridge/import/import.h"
#include "compiler_bridge/import/onnx/value.h"

namespace hexlane::onnx_import {

// The model's inputs: their shapes, and the values of those that the graph cannot be built without.
class GraphInputs {
 public:
  GraphInputs(GraphBuilder& builder, const ImportOptions& options, const Body& body);

  Value add(const Declaration& input);

  bool contains(TensorId id) const { return std::ranges::count(ids_, id) > 0; }
  std::optional<Blob> given_value(TensorId id);

  // With the named sizes that are known filled in, and -1 for the rest.
  Shape with_named_sizes(const Declaration& declaration) const;

 private:
  void note_named_sizes(const Declaration& input, const Shape& shape);

  GraphBuilder& builder_;
  const ImportOptions& options_;
  std::map<std::string, int64_t> named_sizes_;
  std::vector<TensorId> ids_;
  std::vector<Tensor> tensors_;
};

}  // namespace hexlane::onnx_import

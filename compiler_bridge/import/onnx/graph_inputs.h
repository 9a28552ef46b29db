#pragma once

#include "compiler_bridge/import/driver.h"
#include "compiler_bridge/import/onnx/value.h"

namespace hexlane::onnx_import {

// The model's inputs: their shapes, and the sizes that those give to names.
class GraphInputs {
 public:
  GraphInputs(Driver& driver, const Body& body);

  Value add(const Declaration& input);

  // With the named sizes that are known filled in, and -1 for the rest.
  Shape with_named_sizes(const Declaration& declaration) const;

 private:
  void note_named_sizes(const Declaration& input, const Shape& shape);

  Driver& driver_;
  std::map<std::string, int64_t> named_sizes_;
};

}  // namespace hexlane::onnx_import

#include "compiler_bridge/import/onnx/onnx.h"

#include "isa/support/error.h"

namespace hexlane::onnx_import {

bool looks_like_model(const Bytes&) { return false; }
ImportedGraph read_model(const std::string& path, const Bytes&, const ImportOptions&) {
  refuse("{}: ONNX is not supported", path);
}
graph::Tensor read_tensor(const Bytes&) { refuse("ONNX is not supported"); }

}  // namespace hexlane::onnx_import

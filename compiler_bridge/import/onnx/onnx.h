#pragma once

#include "compiler_bridge/import/import.h"

namespace hexlane::onnx_import {

bool looks_like_model(const Bytes& file);
ImportedGraph read_model(const std::string& path, const Bytes& file, const ImportOptions& options);

// A serialised TensorProto, as in a .pb file, as a constant.
graph::Tensor read_tensor(const Bytes& file);

std::vector<SourceOperator> operators();

}  // namespace hexlane::onnx_import

#pragma once

#include "compiler_bridge/graph/tensor.h"

namespace hexlane::onnx_import {

// A serialised TensorProto, as in a .pb file, as a constant.
graph::Tensor read_tensor(const Bytes& file);

}  // namespace hexlane::onnx_import

#pragma once

#include "compiler_bridge/import/import.h"
#include "compiler_bridge/import/onnx/model.h"

namespace hexlane::onnx_import {

// Goes on past a node that it has to refuse, so that every such node is listed.
ImportedGraph translate(const Model& model, const std::string& path, const ImportOptions& options);

}  // namespace hexlane::onnx_import

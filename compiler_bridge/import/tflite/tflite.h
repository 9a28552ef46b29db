#pragma once

#include "compiler_bridge/import/import.h"

namespace hexlane::tflite {

bool looks_like_model(const Bytes& file);
ImportedGraph read_model(const std::string& path, const Bytes& file, const ImportOptions& options);

std::vector<SourceOperator> operators();

}  // namespace hexlane::tflite

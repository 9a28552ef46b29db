#pragma once

#include "compiler_bridge/import/import.h"
#include "compiler_bridge/import/tflite/model.h"

namespace hexlane::tflite {

// Goes on past an operator that cannot run, so that the result lists them all.
ImportedGraph translate(const Model& model, const std::string& path, const ImportOptions& options);

}  // namespace hexlane::tflite

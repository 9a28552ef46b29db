#pragma once

#include "compiler_bridge/import/import.h"

namespace hexlane {

// As import_binary_graph(), for a TOSA flatbuffer or MLIR. These stand apart because TOSA defines its
// arithmetic by the types that it declares, so such a graph is not narrowed by default.
std::optional<ImportedGraph> import_tosa_graph(const std::string& model, const Bytes& file,
                                               const ImportOptions& options);

}  // namespace hexlane

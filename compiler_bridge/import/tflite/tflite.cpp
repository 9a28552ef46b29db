#include "compiler_bridge/import/tflite/tflite.h"

#include "isa/support/error.h"

namespace hexlane::tflite {

bool looks_like_model(const Bytes&) { return false; }
ImportedGraph read_model(const std::string& path, const Bytes&, const ImportOptions&) {
  refuse("{}: TFLite is not supported", path);
}

}  // namespace hexlane::tflite

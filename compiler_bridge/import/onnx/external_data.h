#pragma once

#include <map>
#include <string>

#include "compiler_bridge/import/onnx/bulk_data.h"

namespace hexlane::onnx_import {

// Where the `size` bytes of a tensor with these external_data entries are. They must lie in a regular file
// that, once links are followed, is in the folder of `model` or below it, or is a blob of the same download
// cache as `model`.
FilePlace find_external_data(const std::string& model, const std::map<std::string, std::string>& entries,
                             int64_t size);

}  // namespace hexlane::onnx_import

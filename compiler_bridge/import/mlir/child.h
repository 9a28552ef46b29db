#pragma once

#include <functional>

#include "compiler_bridge/import/tosa/model.h"

namespace hexlane::mlir_import {

// Runs `read` in a child process, which may map `most_bytes` more than this one, and passes on its result or
// its refusal. Nothing if it crashes.
std::optional<tosa::Model> read_in_child(const std::function<tosa::Model()>& read,
                                         std::optional<uint64_t> most_bytes);

}  // namespace hexlane::mlir_import

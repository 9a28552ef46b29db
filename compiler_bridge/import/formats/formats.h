#pragma once

#include <memory>

#include "compiler_bridge/import/import.h"

namespace hexlane {

// `model` is a path or builtin:NAME; `contents` is null unless the file is in memory.
Source import_model(const std::string& model, std::shared_ptr<const Bytes> contents,
                    const ImportOptions& options, const Machine& machine);

}  // namespace hexlane

#pragma once

#include <string>

#include "compiler_bridge/import/import.h"

namespace hexlane::sim {

// What `hexlane inspect` says of a model that it has only read.
std::string describe(const ImportedGraph& imported);
std::string describe(const Program& program);

}  // namespace hexlane::sim

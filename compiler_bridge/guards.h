#pragma once

#include "compiler_bridge/compile.h"
#include "compiler_bridge/schedule/job/job.h"

namespace hexlane {

// What values must keep to for the program to give what `source` does. The job's layers are the tapped
// tensors.
std::vector<Watch> find_guards(const graph::Graph& source, const schedule::Job& job);

}  // namespace hexlane

#pragma once

#include <set>

#include "compiler_bridge/import/onnx/model.h"

namespace hexlane::onnx_import {

// The file's order where that can run. Refuses a cycle, and a name that two nodes write.
std::vector<const SourceNode*> running_order(const Body& body);

// Every name that the body's nodes, their branches or its outputs read.
std::set<std::string> names_read(const Body& body);

}  // namespace hexlane::onnx_import

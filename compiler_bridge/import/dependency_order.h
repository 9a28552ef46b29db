#pragma once

#include <functional>
#include <string>
#include <vector>

namespace hexlane {

// An order in which each node comes after its `sources`: the given order where that can run. Refuses a cycle.
std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& sources,
                                     const std::function<std::string(size_t)>& describe);

}  // namespace hexlane

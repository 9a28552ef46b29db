#pragma once

#include <set>
#include <string>
#include <vector>

#include "isa/support/error.h"

namespace hexlane {

// For a graph's inputs or outputs, whose stated names may be missing, or repeat.
inline std::vector<std::string> distinct_names(std::vector<std::string> names, std::string_view role) {
  std::set<std::string> taken;
  for (size_t at = 0; at < names.size(); ++at) {
    if (names[at].empty()) names[at] = fmt::format("{}{}", role, at);
    while (!taken.insert(names[at]).second) names[at] += fmt::format("_{}", at);
  }
  return names;
}

}  // namespace hexlane

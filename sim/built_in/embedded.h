#pragma once

#include <string_view>

namespace hexlane::sim {

// A page's source, or a script, as it was when hexlane was built.
std::string_view embedded_file(std::string_view name);

}  // namespace hexlane::sim

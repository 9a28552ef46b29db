#pragma once

#include <string_view>

namespace hexlane::sim {

std::string_view version();

// The same for all builds of the same sources, and for no others. Results are cached under it.
std::string_view source_digest();

}  // namespace hexlane::sim

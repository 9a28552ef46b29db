#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>

// How figures and names are written on a terminal.
namespace hexlane::sim {

inline std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

inline std::string bytes_text(double count) {
  const char* unit = "B";
  for (const char* larger : {"kB", "MB", "GB", "TB"}) {
    if (count < 1000) break;
    count /= 1000;
    unit = larger;
  }
  return fmt::format("{:.4g} {}", count, unit);
}

inline std::string times_text(double factor) { return fmt::format("{:.{}f}x", factor, factor < 100 ? 2 : 0); }

// Names in a graph differ most at their ends, so a long one loses its start.
inline std::string printable(std::string name, size_t width = SIZE_MAX) {
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return name.size() <= width ? name : fmt::format("...{}", name.substr(name.size() - width + 3));
}

}  // namespace hexlane::sim

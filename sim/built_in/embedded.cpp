#include "sim/built_in/embedded.h"

#include <algorithm>
#include <utility>

#include "isa/support/error.h"

namespace hexlane::sim {

std::string_view embedded_file(std::string_view name) {
  using Row = std::pair<std::string_view, const char*>;
  static constexpr Row kFiles[] = {
#include "embedded_files.inc"
  };
  const Row* row = std::ranges::find(kFiles, name, &Row::first);
  ensure(row != std::end(kFiles), "a file that is asked for is embedded");
  return row->second;
}

}  // namespace hexlane::sim

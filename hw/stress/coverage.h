#pragma once

#include <map>
#include <string>
#include <vector>

#include "isa/machine/rtl_sources.h"

namespace hexlane::stress {

struct FileCoverage {
  int64_t lines = 0;
  std::vector<int64_t> missed;
  bool is_unused = false;  // One of hexlane's packages, which every block is given, but this one never names.
};

// Verilator's coverage points, summed over runs.
class Coverage {
 public:
  // Takes, and gives, the text of a coverage file.
  void add(std::string_view text);
  std::string text() const;

  // A line is reached if every point on it is, in any instance: an `if` needs both of its outcomes.
  std::map<std::string, FileCoverage> files_of(RtlBlock block, const RtlSources& sources) const;

 private:
  std::map<std::string, int64_t, std::less<>> counts_;  // By the point's description.
};

}  // namespace hexlane::stress

#pragma once

#include <string_view>
#include <vector>

#include "compiler_bridge/workloads/networks.h"

namespace hexlane::workloads {

// A name means the same, and has the same limits, in every workload.
struct Parameter {
  std::string_view name;
  int64_t least;
  int64_t most;
  std::string_view meaning;
};

using Settings = std::vector<std::pair<std::string_view, int64_t>>;

struct NamedSize {
  std::string_view name;
  Settings settings;
};

struct Workload {
  std::string_view name;
  std::string_view meaning;
  void (*build)(Network&, const Sizes&);
  Precision precision;
  Settings defaults;
  std::vector<NamedSize> named_sizes;
};

const std::vector<Workload>& all_workloads();
const std::vector<Parameter>& all_parameters();

// "batch=1, image=224"
std::string describe(const Settings& settings);

}  // namespace hexlane::workloads

#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "isa/support/files.h"
#include "isa/support/host.h"
#include "sim/report/json.h"
#include "sim/sweep/metrics.h"

namespace hexlane::sim {

// The metrics of finished points, a file each, so that sweeps can share it and be killed at any moment.
class ResultCache {
 public:
  explicit ResultCache(const std::string& folder)
      : folder_(folder.empty() ? cache_folder() / "sweeps" : Path(folder)) {}

  // It contains nothing if the entry is missing or damaged.
  Json read(const std::string& key) const { return Json::parse(std::ifstream(file_of(key)), nullptr, false); }

  // Only if it has every metric.
  std::optional<Json> find(const std::string& key) const {
    Json found = read(key);
    const auto is_there = [&](const Metric& metric) { return found.contains(metric.name); };
    return std::ranges::all_of(metrics(), is_there) ? std::optional(std::move(found)) : std::nullopt;
  }

  void keep(const std::string& key, const Json& figures) const { write_file(file_of(key), to_line(figures)); }

 private:
  Path file_of(const std::string& key) const {
    return folder_ / key.substr(0, 2) / (key.substr(2) + ".json");
  }

  Path folder_;
};

}  // namespace hexlane::sim

#include <algorithm>

#include "isa/machine/rtl_yaml.h"
#include "isa/support/error.h"
#include "sim/run/run.h"

namespace hexlane::sim {

RtlOptions rtl_options(const Request& request) {
  RtlOptions options{.wave = request.wave,
                     .wave_from = request.wave_cycles.begin,
                     .wave_until = request.wave_cycles.end,
                     .coverage = request.coverage,
                     .back_pressure = request.back_pressure,
                     .seed = request.seed};
  for (const std::string& name : request.rtl) {
    if (name != "all" && std::ranges::count(kRtlBlockNames, name) == 0)
      refuse("'{}' is not an RTL block; there are vector, matrix, dma and tcm, or all", name);
    for (size_t index = 0; index < kRtlBlockNames.size(); ++index) {
      if (name == "all" || name == kRtlBlockNames[index]) options.blocks.insert(static_cast<RtlBlock>(index));
    }
  }
  if (options.blocks.empty()) return options;
  options.sources = load_rtl_sources(request.config.value_or("base"), request.overrides, request.amendments,
                                     options.blocks);
  const bool is_chance = options.back_pressure >= 0 && options.back_pressure < 1;
  if (!is_chance) refuse("--back-pressure must be at least 0 and below 1, not {}", options.back_pressure);
  options.report_building = [say = request.say](const std::string& text) {
    say(fmt::format("hexlane: {}\n", text));
  };
  return options;
}

}  // namespace hexlane::sim

#include <filesystem>
#include <nlohmann/json.hpp>

#include "sim/cli/commands.h"
#include "sim/cli/progress.h"

namespace hexlane::cli {

ExitStatus fit(const Arguments& arguments) {
  sim::FitOptions options = arguments.fit;
  options.config = arguments.request.config.value_or(options.config);
  options.overrides = arguments.request.overrides;
  options.workers.program = std::filesystem::canonical("/proc/self/exe");
  FitProgressLine line;
  options.progress = [&](const std::string& stage, const sim::SweepProgress& progress) {
    line.update(stage, progress);
  };
  const sim::Json results = sim::run_fit(options);
  line.clear();
  print(arguments.json ? sim::to_text(results) : sim::format_fit_summary(results));
  return kSuccess;
}

}  // namespace hexlane::cli

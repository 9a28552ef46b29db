#include <unistd.h>

#include <filesystem>

#include "hw/stress/campaign.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/cli/commands.h"

namespace hexlane::cli {
namespace {

// A file by its absolute path, so that a replay works from any folder.
std::vector<std::string> machine_arguments(const Arguments& arguments) {
  const std::string config = arguments.request.config.value_or("base");
  const bool is_preset = std::ranges::count(presets(), config, &Preset::name) > 0;
  std::vector<std::string> words{"--config", is_preset ? config : std::filesystem::absolute(config).string()};
  for (const std::string& setting : arguments.request.overrides)
    words.insert(words.end(), {"--set", setting});
  return words;
}

stress::Options stress_options(const Arguments& arguments) {
  const Arguments::Stress& asked = arguments.stress;
  if (asked.folder.empty()) refuse("--out needs the name of a folder");
  const bool is_random = asked.back_pressure == "random";
  const std::optional<double> chance = is_random ? 0 : parse_real(asked.back_pressure);
  if (!chance) refuse("--back-pressure must be a number or 'random', not '{}'", asked.back_pressure);
  sim::Request request = arguments.request;
  request.back_pressure = *chance;
  stress::Options options{.rtl = chosen_blocks(arguments, request),
                          .seed = request.seed,
                          .programs = asked.programs,
                          .varies_back_pressure = is_random,
                          .model_only = asked.model_only,
                          .keeps_programs = asked.keeps_programs,
                          .folder = asked.folder,
                          .machine_arguments = machine_arguments(arguments)};
  for (const std::string& list : asked.opcodes) {
    for (const std::string_view pattern : split(list, ',')) options.opcodes.emplace_back(pattern);
  }
  return options;
}

}  // namespace

ExitStatus rtl_stress(const Arguments& arguments) {
  const Machine machine = sim::machine_for(arguments.request);
  stress::Options options = stress_options(arguments);
  // The cursor stays at the start of the line, for whatever is printed next to replace it.
  if (isatty(STDERR_FILENO) != 0)
    options.progress = [](const std::string& text) { fmt::print(stderr, "\033[K{}\r", text); };
  const stress::Outcome outcome = stress::run_campaign(machine, options);
  if (options.progress) options.progress("");
  print(stress::format_outcome(outcome, machine, options));
  if (outcome.failure) throw Fault(outcome.failure->message);
  return kSuccess;
}

}  // namespace hexlane::cli

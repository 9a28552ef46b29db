#include "sim/fit/fit.h"

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "sim/fit/results.h"
#include "sim/sweep/tables.h"

namespace hexlane::sim {
namespace {

std::string file_in(const std::string& folder, const fit::Config& config) {
  return Path(folder) / (config.name + ".yaml");
}

// Where -o puts each config.
std::vector<std::string> config_files(const fit::Measurements& data, const std::string& output) {
  if (output.empty()) return {};
  std::error_code error;
  const bool is_folder = output.ends_with('/') || is_directory(Path(output), error);
  if (data.configs.size() == 1 && !is_folder) return {output};
  if (!is_folder && (output.ends_with(".yaml") || output.ends_with(".yml")))
    refuse("-o {}: the rows have {} configs, so it has to name a folder", output, data.configs.size());
  std::vector<std::string> files(data.configs.size());
  std::ranges::transform(data.configs, files.begin(),
                         [&](const fit::Config& one) { return file_in(output, one); });
  return files;
}

std::string rows_csv(Json rows) {
  for (Json& row : rows) row.erase("sensitivities");
  return format_csv(rows);
}

}  // namespace

Json run_fit(const FitOptions& options) {
  if (options.steps < 0 || options.steps > kMostFitSteps)
    refuse("--steps must be from 0 to {}", kMostFitSteps);
  const fit::Measurements data = fit::read_measurements(options);
  const fit::Numbers numbers = fit::choose_numbers(data, options);
  const fit::Timer timer(data, options);
  const std::vector<std::string> outputs = config_files(data, options.output);
  for (const std::string& output : outputs) FileClaims::output("-o", output);
  FileClaims::outputs("--out", options.out, {"fit.json", "rows.csv"});
  for (const fit::Config& config : data.configs)
    FileClaims::outputs("--out", options.out, {file_in("", config)});

  Json results = fit::make_results(data, numbers, fit::search(data, numbers, timer, options));
  FileBatch files(options.out);
  for (size_t at = 0; at < data.configs.size(); ++at) {
    const std::string yaml = results["yaml"][data.configs[at].name];
    if (!outputs.empty()) files.add(outputs[at], yaml);
    if (!options.out.empty()) files.add(file_in(options.out, data.configs[at]), yaml);
  }
  if (!options.out.empty()) {
    files.add(options.out + "/rows.csv", rows_csv(results["rows"]));
    files.add(options.out + "/fit.json", to_text(results));
  }
  files.commit();
  return results;
}

}  // namespace hexlane::sim

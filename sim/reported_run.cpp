#include "sim/reported_run.h"

#include <filesystem>
#include <fstream>

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"
#include "sim/debug/profile.h"
#include "sim/pages/pages.h"
#include "sim/report/report.h"
#include "sim/report/trace.h"
#include "sim/tensors/npy.h"

namespace hexlane::sim {
namespace {

// The output files that the report now in `folder` lists. Left there, they would pass for this run's.
std::vector<std::string> earlier_outputs(const std::string& folder) {
  std::vector<std::string> files;
  const Json earlier = Json::parse(std::ifstream(folder + "/report.json"), nullptr, false);
  if (!earlier.contains("outputs")) return files;
  for (const Json& output : earlier["outputs"]) {
    if (!output.contains("file") || !output["file"].is_string()) continue;
    const std::filesystem::path file = output["file"].get<std::string>();
    if (file.parent_path() == "outputs" && file.extension() == ".npy") files.push_back(file);
  }
  return files;
}

void add_results(FileBatch& files, const std::string& folder, const ReportedRun& run, const Program& program,
                 const Timeline& timeline) {
  for (const std::string& file : earlier_outputs(folder)) files.remove(fmt::format("{}/{}", folder, file));
  const auto outputs = program.regions_of(DramRegion::Kind::kOutput);
  const std::vector<Bytes>& values = run.result.simulation.outputs;
  for (size_t index = 0; index < values.size(); ++index) {
    files.add(fmt::format("{}/{}", folder, run.report["outputs"][index]["file"].get<std::string>()),
              format_npy(outputs[index]->type, outputs[index]->shape, values[index]));
  }
  files.add(folder + "/layers.csv", format_layers_csv(run.report));
  files.add(folder + "/report.html", format_run_page(run.report, program, timeline));
  files.add(folder + "/report.json", to_text(run.report));
}

}  // namespace

void Destinations::claim() const {
  FileClaims::outputs("--out", folder, {"report.json", "report.html", "layers.csv", "outputs"});
  if (!folder.empty()) FileClaims::outputs("--out", folder, earlier_outputs(folder));
  FileClaims::output("--profile", profile);
  FileClaims::output("--trace", trace);
  FileClaims::output("--log", log);
}

void claim_named_inputs(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    FileClaims::input(argument);
    FileClaims::input(argument.substr(argument.find('=') + 1));
  }
}

ReportedRun run_and_report(const Model& model, const Machine& machine, RunOptions options,
                           const Destinations& to) {
  const Program& program = model.program();
  if (options.simulation.values) FileClaims::outputs("--out", to.folder, output_files(program));
  Timeline for_page(kPageDetail);
  Timeline for_trace(trace_detail(program, to.trace_cycles));
  if (!to.folder.empty()) options.simulation.timelines.push_back(&for_page);
  if (!to.trace.empty()) options.simulation.timelines.push_back(&for_trace);
  options.simulation.profile = !to.profile.empty();

  const auto add_history = [&](FileBatch& files, const Statistics* statistics) {
    if (!to.log.empty()) files.add(to.log, to.log_text());
    if (to.trace.empty()) return;
    files.stream(to.trace, [&](const FileBatch::Append& append) {
      write_trace(program, machine, for_trace, statistics, append);
    });
  };
  ReportedRun done;
  try {
    done.result = run(model, machine, options);
  } catch (const Fault&) {
    FileBatch files;
    add_history(files, nullptr);
    files.commit();
    throw;
  }
  done.report = make_report(model, machine, done.result);
  const Statistics& statistics = done.result.simulation.statistics;
  FileBatch files(to.folder);
  add_history(files, &statistics);
  if (!to.profile.empty()) files.add(to.profile, format_profile(program, machine, statistics));
  if (!to.folder.empty()) add_results(files, to.folder, done, program, for_page);
  files.commit();
  return done;
}

}  // namespace hexlane::sim

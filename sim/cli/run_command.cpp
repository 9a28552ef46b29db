#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "isa/support/error.h"
#include "isa/support/files.h"
#include "sim/cli/commands.h"
#include "sim/cli/progress.h"
#include "sim/debug/dumper.h"
#include "sim/debug/instruction_log.h"
#include "sim/debug/profile.h"
#include "sim/report/report.h"
#include "sim/tensors/npy.h"

namespace hexlane::cli {
namespace {

// The output files that the report now in `folder` lists. Left there, they would pass for this run's.
std::vector<std::string> earlier_outputs(const std::string& folder) {
  std::vector<std::string> files;
  const sim::Json earlier = sim::Json::parse(std::ifstream(folder + "/report.json"), nullptr, false);
  if (!earlier.contains("outputs")) return files;
  for (const sim::Json& output : earlier["outputs"]) {
    if (!output.contains("file") || !output["file"].is_string()) continue;
    const std::filesystem::path file = output["file"].get<std::string>();
    if (file.parent_path() == "outputs" && file.extension() == ".npy")
      files.push_back(fmt::format("{}/{}", folder, file.string()));
  }
  return files;
}

// The report goes last, so that its presence means that the rest is there too.
void add_results(FileBatch& files, const std::string& folder, const sim::Json& report, const Program& program,
                 const std::vector<Bytes>& values) {
  for (const std::string& file : earlier_outputs(folder)) files.remove(file);
  const auto outputs = program.regions_of(DramRegion::Kind::kOutput);
  for (size_t index = 0; index < values.size(); ++index) {
    files.add(fmt::format("{}/{}", folder, report["outputs"][index]["file"].get<std::string>()),
              sim::format_npy(outputs[index]->type, outputs[index]->shape, values[index]));
  }
  files.add(folder + "/layers.csv", sim::format_layers_csv(report));
  files.add(folder + "/report.json", sim::to_text(report));
}

// Runs with the progress line, dumps and log that were asked for.
sim::RunResult run_watched(const Arguments& arguments, const sim::Model& model, const Machine& machine) {
  Progress progress(model.program());
  sim::InstructionLog log(model.program(), arguments.log_cycles, arguments.log_layer);
  sim::Dumper dumper(model.program(), machine, arguments.dump_points, arguments.dump_ranges,
                     [&](const std::string& text) {
                       progress.clear();
                       fmt::print(stderr, "{}", text);
                     });
  sim::RunOptions options = arguments.run;
  options.seed = arguments.model.seed;
  options.iterations = arguments.model.iterations;
  options.inputs = arguments.model.inputs;
  options.simulation.rtl = rtl_options(arguments);
  options.simulation.strict |= !options.simulation.rtl.blocks.empty();
  options.simulation.values = !arguments.timing_only;
  options.simulation.profile = !arguments.profile.empty();
  options.simulation.progress = [&](Cycle cycle, int layer) { progress.update(cycle, layer); };
  if (!arguments.log.empty()) options.simulation.observers.push_back(&log);
  if (!arguments.dump_points.empty()) options.simulation.observers.push_back(&dumper);

  const auto save_log = [&] {
    if (!arguments.log.empty()) write_file(arguments.log, log.text());
  };
  try {
    sim::RunResult result = sim::run(model, machine, options);
    progress.clear();
    save_log();
    for (const std::string& point : dumper.unreached())
      fmt::print(stderr, "hexlane: --dump {}: no thread got there\n", point);
    return result;
  } catch (const Fault&) {
    save_log();  // What led up to a fault is what the log is for.
    throw;
  }
}

}  // namespace

ExitStatus run(const Arguments& arguments) {
  const Machine machine = load_machine(arguments.config, arguments.overrides);
  const sim::Model model = sim::load_model(arguments.model, machine);
  const sim::RunResult result = run_watched(arguments, model, machine);
  const sim::Json report = sim::make_report(model, machine, result);
  FileBatch files;
  if (!arguments.profile.empty())
    files.add(arguments.profile, sim::format_profile(model.program(), machine, result.simulation.statistics));
  if (!arguments.out.empty())
    add_results(files, arguments.out, report, model.program(), result.simulation.outputs);
  files.commit();
  print(arguments.json ? sim::to_text(report) : sim::format_summary(report));
  for (const std::string& mismatch : result.mismatches)
    fmt::print(stderr, "hexlane: mismatch: {}\n", mismatch);
  return result.mismatches.empty() ? kSuccess : kFailure;
}

}  // namespace hexlane::cli

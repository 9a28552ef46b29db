#include "sim/cli/commands.h"
#include "sim/cli/progress.h"
#include "sim/debug/dumper.h"
#include "sim/debug/instruction_log.h"
#include "sim/report/report.h"
#include "sim/reported_run.h"

namespace hexlane::cli {
namespace {

// Runs with the progress line, dumps and log that were asked for.
sim::ReportedRun run_watched(const Arguments& arguments, const sim::Model& model, const Machine& machine,
                             sim::Destinations to) {
  Progress progress(model.program());
  sim::InstructionLog log(model.program(), parse_cycles("--log-cycles", arguments.log_cycles),
                          arguments.log_layer);
  sim::Dumper dumper(model.program(), machine, arguments.dump_points, arguments.dump_ranges,
                     [&](const std::string& text) {
                       progress.clear();
                       fmt::print(stderr, "{}", text);
                     });
  sim::RunOptions options = arguments.run;
  options.follow(arguments.model);
  options.simulation.rtl = rtl_options(arguments);
  options.simulation.strict |= !options.simulation.rtl.blocks.empty();
  options.simulation.values = !arguments.timing_only;
  options.simulation.progress = [&](Cycle cycle, int layer) { progress.update(cycle, layer); };
  if (!arguments.log.empty()) options.simulation.observers.push_back(&log);
  if (!arguments.dump_points.empty()) options.simulation.observers.push_back(&dumper);

  to.log_text = [&] { return log.text(); };
  sim::ReportedRun result = sim::run_and_report(model, machine, options, to);
  progress.clear();
  for (const std::string& point : dumper.unreached())
    fmt::print(stderr, "hexlane: --dump {}: no thread got there\n", point);
  return result;
}

}  // namespace

ExitStatus run(const Arguments& arguments) {
  const sim::Destinations to{.folder = arguments.out,
                             .profile = arguments.profile,
                             .trace = arguments.trace,
                             .trace_cycles = parse_cycles("--trace-cycles", arguments.trace_cycles),
                             .log = arguments.log};
  to.claim();
  const Machine machine = machine_of(arguments);
  const sim::Model model = sim::load_model(arguments.model, machine);
  const auto [result, report] = run_watched(arguments, model, machine, to);
  print(arguments.json ? sim::to_text(report) : sim::format_summary(report));
  for (const std::string& mismatch : result.mismatches)
    fmt::print(stderr, "hexlane: mismatch: {}\n", mismatch);
  return result.mismatches.empty() ? kSuccess : kFailure;
}

}  // namespace hexlane::cli

#include "hw/export/recorder.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/cli/commands.h"
#include "sim/cli/progress.h"

namespace hexlane::cli {

ExitStatus rtl_export(const Arguments& arguments) {
  if (arguments.out.empty()) refuse("--out needs the name of a folder");
  claim_export_files(arguments.out);
  const Machine machine = machine_of(arguments);
  const sim::Model model = sim::load_model(arguments.model, machine);
  const auto block =
      static_cast<RtlBlock>(std::ranges::find(kRtlBlockNames, arguments.rtl_blocks) - kRtlBlockNames.begin());
  Recorder recorder(model.program(), machine, block, arguments.instance);
  Progress progress(model.program());
  sim::RunOptions options = arguments.run;
  options.follow(arguments.model);
  options.simulation.observers = {&recorder};
  options.simulation.progress = [&](Cycle cycle, int layer) { progress.update(cycle, layer); };
  const sim::RunResult result = sim::run(model, machine, options);
  progress.clear();

  const Recording& recording = recorder.recording();
  write_export_files(recording, machine, arguments.out);
  std::string summary = fmt::format("{} {}: {} {} in {}\n", name_of(block), arguments.instance,
                                    with_commas(std::ssize(recording.steps)),
                                    block == RtlBlock::kVector ? "packets" : "commands", arguments.out);
  for (const std::string& assumption : result.assumptions) summary += assumption + "\n";
  print(summary);
  return kSuccess;
}

}  // namespace hexlane::cli

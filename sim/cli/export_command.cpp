#include "hw/export/recorder.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/cli/commands.h"
#include "sim/cli/progress.h"

namespace hexlane::cli {

ExitStatus rtl_export(const Arguments& arguments) {
  if (arguments.out.empty()) refuse("--out needs the name of a folder");
  claim_export_files(arguments.out);
  const Machine machine = sim::machine_for(arguments.request);
  const sim::Model model = sim::load_model(arguments.request, machine);
  const auto block =
      static_cast<RtlBlock>(std::ranges::find(kRtlBlockNames, arguments.block) - kRtlBlockNames.begin());
  Recorder recorder(model.program(), machine, block, arguments.instance);
  Progress progress;
  sim::Request request = progress.following(arguments.request);
  request.simulation.observers = {&recorder};
  const sim::RunResult result = sim::run(model, machine, request);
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

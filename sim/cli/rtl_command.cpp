#include "hw/cosim/verilator/design.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/cli/commands.h"

namespace hexlane::cli {

RtlOptions chosen_blocks(const Arguments& arguments, sim::Request request) {
  for (const std::string& list : arguments.blocks) {
    if (list.empty()) refuse("--block names no block");
    for (const std::string_view name : split(list, ',')) request.rtl.emplace_back(name);
  }
  if (request.rtl.empty()) request.rtl = {"all"};
  return sim::rtl_options(request);
}

ExitStatus rtl_sources(const Arguments& arguments) {
  if (arguments.out.empty()) refuse("--out needs the name of a folder");
  const Machine machine = sim::machine_for(arguments.request);
  const RtlOptions rtl = chosen_blocks(arguments, arguments.request);
  cosim::write_rtl_sources(machine, rtl.blocks, rtl.sources, arguments.out);
  return kSuccess;
}

}  // namespace hexlane::cli

#include "sim/cli/commands.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "isa/assembly/assembler.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"
#include "isa/support/text.h"
#include "sim/report/comparison.h"
#include "sim/report/inspection.h"
#include "sim/report/json.h"

namespace hexlane::cli {
namespace {

ExitStatus save(const Program& program, const std::string& path) {
  write_file(path, as_text(serialise_program(program)));
  return kSuccess;
}

}  // namespace

Machine machine_of(const Arguments& arguments) {
  const auto config = arguments.names_config ? std::optional(arguments.config) : std::nullopt;
  return sim::machine_for(arguments.model, config, arguments.overrides);
}

Interval parse_cycles(std::string_view option, const std::string& text) {
  if (text.empty()) return {0, kNever};
  const auto ends = split(text, ':');
  const auto from = ends.front().empty() ? 0 : parse_integer(ends.front());
  const auto until = ends.back().empty() ? kNever : parse_integer(ends.back());
  if (ends.size() != 2 || !from || !until || *from < 0 || *until <= *from)
    refuse("{} {}: expected FROM:TO, with FROM below TO; either may be left out", option, text);
  return {*from, *until};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    refuse("cannot write to standard output");
  }
}

ExitStatus compile(const Arguments& arguments) {
  FileClaims::output("-o", arguments.out);
  const sim::Model model = sim::load_model(arguments.model, machine_of(arguments));
  if (arguments.model.iterations > 1 && !model.graph)
    refuse("{}: a program is already compiled, so --iterations applies only to running it", model.name);
  for (const std::string& assumption : model.program().assumptions)
    fmt::print(stderr, "hexlane: {}\n", assumption);
  return save(model.program(), arguments.out);
}

ExitStatus assemble(const Arguments& arguments) {
  FileClaims::output("-o", arguments.out);
  const std::string& path = arguments.model.model;
  return save(hexlane::assemble(read_text_file(path), path, machine_of(arguments)), arguments.out);
}

ExitStatus disassemble(const Arguments& arguments) {
  FileClaims::output("-o", arguments.out);
  const Bytes file = read_file(arguments.model.model);
  const std::string text =
      hexlane::disassemble(at_place(arguments.model.model, [&] { return parse_program(file); }));
  if (arguments.out.empty()) {
    print(text);
  } else {
    write_file(arguments.out, text);
  }
  return kSuccess;
}

ExitStatus inspect(const Arguments& arguments) {
  const Machine machine = machine_of(arguments);
  if (arguments.stage.empty()) {
    print(std::visit([](const auto& source) { return sim::describe(source); },
                     sim::read_model(arguments.model, machine)));
    return kSuccess;
  }
  const sim::Model model = sim::load_model(arguments.model, machine);
  if (arguments.stage == "program") {
    print(hexlane::disassemble(model.program()));
  } else if (!model.graph) {
    refuse("{}: it is already a program, so it has no {} stage", model.name, arguments.stage);
  } else if (arguments.stage == "graph") {
    print(graph::to_text(*model.graph));
  } else {
    print(arguments.stage == "schedule"
              ? model.compilation.schedule_text
              : graph_after(*model.graph, machine,
                            {.optimisations = Optimisations::without(arguments.model.without)},
                            arguments.stage));
  }
  return kSuccess;
}

ExitStatus compare(const Arguments& arguments) {
  const sim::SavedReport first = sim::read_report(arguments.reports[0]);
  print(sim::format_comparison(first, sim::read_report(arguments.reports[1])));
  return kSuccess;
}

ExitStatus configs(const Arguments& arguments) {
  if (!arguments.list_presets) {
    const Machine machine = machine_of(arguments);
    print(arguments.json ? sim::to_text(sim::machine_json(machine)) : to_yaml(machine));
    return kSuccess;
  }
  sim::Json list;
  std::string text;
  for (const Preset& preset : presets()) {
    list[std::string(preset.name)] = preset.summary();
    text += fmt::format("{:<6}{}\n", preset.name, preset.summary());
  }
  print(arguments.json ? sim::to_text(list) : text);
  return kSuccess;
}

}  // namespace hexlane::cli

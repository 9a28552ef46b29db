#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/unfinished_files.h"
#include "sim/cli/commands.h"
#include "sim/reported_run.h"
#include "sim/version.h"

namespace hexlane::cli {
namespace {

using Command = ExitStatus (*)(const Arguments&);

CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values, const char* form,
                      const char* help) {
  return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

void add_overrides(CLI::App& command, Arguments& arguments) {
  add_list(command, "--set", arguments.overrides, "KEY=VALUE", "Override one config key; repeatable");
}

void add_machine_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--config", arguments.config, "A preset or a YAML file; default base")
      ->type_name("NAME|FILE");
  add_overrides(command, arguments);
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option(
          "model", arguments.model.model,
          "A graph (ONNX, TFLite, TOSA, MLIR, QNN, a layer list), builtin:NAME, a program (.hlx, .pte) or "
          "assembly (.s)")
      ->required();
  add_machine_options(command, arguments);
  command
      .add_option("--weights", arguments.model.weights,
                  "Default: the .bin beside the graph, or else invented ones")
      ->type_name("FILE");
  command
      .add_option("--signature", arguments.model.signature,
                  "Which of a TFLite file's signatures; default the first")
      ->type_name("NAME");
  add_list(command, "--shape", arguments.model.shapes, "NAME=1x3x8x8",
           "Fix a dynamic input; an unset batch is 1");
  command
      .add_option_function<std::string>(
          "--precision",
          [&](const std::string& name) { arguments.model.precision.precision = sim::parse_precision(name); },
          "Run a float graph that way; default fp16, but TOSA and MLIR keep their types")
      ->check(CLI::IsMember(std::vector<std::string>(kPrecisionNames.begin(), kPrecisionNames.end())));
  command
      .add_option("--weight-block", arguments.model.precision.weight_block,
                  "For w4a16: a scale for each N weights; default one for each channel")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, kMaxElements).description(""));
  add_list(command, "--input", arguments.model.inputs.arguments, "[NAME=]FILE",
           "A .npy, .pb or .raw file; an input not given is random");
  add_list(command, "--without", arguments.model.without, "NAME,...",
           "Switch optimisations off, to see what they buy; all for every one")
      ->delimiter(',');
  add_list(command, "--op-package", arguments.model.op_packages, "FILE.yaml",
           "Operators of your own; repeatable");
  command.add_option("--seed", arguments.model.seed, "For invented weights and random inputs; default 0")
      ->type_name("N");
}

void add_iterations(CLI::App& command, Arguments& arguments, const char* help) {
  command.add_option("--iterations", arguments.model.iterations, help)
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, int64_t{1'000'000'000}).description(""));
}

void add_cycle_limit(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--max-cycles", arguments.run.simulation.max_cycles,
                  "Stop a longer run; default 10^9 for a program, none for a graph")
      ->type_name("N")
      ->check(CLI::Range(Cycle{1}, kNever).description(""));
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  SimulationOptions& simulation = arguments.run.simulation;
  auto* timing_only =
      command.add_flag("--timing-only", arguments.timing_only, "The same cycles, without the values");
  command.add_flag("--check", arguments.run.check, "Compare every node with the reference interpreter")
      ->excludes(timing_only);
  command
      .add_option("--layer", arguments.model.layer,
                  "Time this layer by itself; the model computes the others")
      ->type_name("NAME");
  add_iterations(command, arguments, "Launch N times, keeping what fits in TCM; report the last");
  command.add_flag("--strict", simulation.strict, "Arbitrate every bank in every cycle; slower");
  add_cycle_limit(command, arguments);
  command
      .add_option("--out", arguments.out, "Write report.json, report.html, layers.csv and outputs/<name>.npy")
      ->type_name("DIR");
  auto* trace =
      command.add_option("--trace", arguments.trace, "Write a timeline for Perfetto")->type_name("FILE");
  command.add_option("--trace-cycles", arguments.trace_cycles, "Only this stretch, in finer detail")
      ->type_name("FROM:TO")
      ->needs(trace);
  command.add_flag("--json", arguments.json, "Print report.json in place of the summary");
}

void add_debug_options(CLI::App& command, Arguments& arguments) {
  const auto needs_values = [&](CLI::Option* option) {
    return option->excludes("--timing-only")->group("Debugging");
  };
  auto* expect = needs_values(
      add_list(command, "--expect", arguments.run.expected, "[NAME=]FILE", "Compare an output with a file"));
  needs_values(command.add_option("--tolerance", arguments.run.tolerance,
                                  "The most that a stored value may differ by; default 0"))
      ->type_name("X")
      ->needs(expect);
  needs_values(command.add_flag("--uninitialised", arguments.run.find_uninitialised,
                                "Report uninitialised bytes that reach an output"))
      ->excludes("--layer");
  auto* log = needs_values(command.add_option("--log", arguments.log, "Write each packet, and what it wrote"))
                  ->type_name("FILE");
  needs_values(
      command.add_option("--log-cycles", arguments.log_cycles, "Log only from this cycle up to that"))
      ->type_name("FROM:TO")
      ->needs(log);
  needs_values(command.add_option("--log-layer", arguments.log_layer, "Log only this layer"))
      ->type_name("NAME")
      ->needs(log);
  auto* dump = needs_values(add_list(command, "--dump", arguments.dump_points, "LABEL[:N]|fault",
                                     "Print registers and accumulators there"));
  needs_values(add_list(command, "--dump-memory", arguments.dump_ranges, "REGION|ADDRESS:BYTES",
                        "Add memory to each dump"))
      ->needs(dump);
  command.add_option("--profile", arguments.profile, "Write the disassembly with cycles and stalls")
      ->type_name("FILE")
      ->group("Debugging");
}

void add_rtl_options(CLI::App& command, Arguments& arguments) {
  RtlOptions& options = arguments.run.simulation.rtl;
  const auto add = [&](const char* name, auto& value, const char* form, const char* help) {
    return command.add_option(name, value, help)->type_name(form)->group("RTL");
  };
  auto* rtl = add("--rtl", arguments.rtl_blocks, "BLOCKS",
                  "Run these as RTL, in lock step: all, or some of vector,matrix,dma,tcm")
                  ->excludes("--timing-only")
                  ->check([](const std::string& list) { return list.empty() ? "it names no block" : ""; });
  add("--back-pressure", options.back_pressure, "P", "The chance that a grant or a ready is held back")
      ->needs(rtl);
  auto* wave = add("--wave", options.wave, "FILE.fst", "Write the RTL's waves")->needs(rtl);
  add("--wave-cycles", arguments.wave_cycles, "FROM:TO", "Only from this cycle up to that")->needs(wave);
  add("--coverage", options.coverage, "FILE", "Write Verilator's line coverage")->needs(rtl);
}

void add_rtl_sources_options(CLI::App& command, Arguments& arguments) {
  add_machine_options(command, arguments);
  command.add_option("--block", arguments.rtl_blocks, "Some of vector,matrix,dma,tcm; default all")
      ->type_name("BLOCKS");
  command.add_option("--out", arguments.out, "Where to write them")->type_name("DIR")->required();
}

void add_rtl_export_options(CLI::App& command, Arguments& arguments) {
  add_model_options(command, arguments);
  command.add_option("--block", arguments.rtl_blocks, "The kind of block")
      ->check(CLI::IsMember({"vector", "matrix", "dma"}))
      ->required();
  command.add_option("--instance", arguments.instance, "Which one, counting through the cores; default 0")
      ->type_name("N");
  command.add_option("--layer", arguments.model.layer, "Only this layer")->type_name("NAME");
  add_cycle_limit(command, arguments);
  command.add_option("--out", arguments.out, "Where to write the files")->type_name("DIR")->required();
}

void add_stress_options(CLI::App& command, Arguments& arguments) {
  Arguments::Stress& stress = arguments.stress;
  add_machine_options(command, arguments);
  add_list(command, "--block", stress.blocks, "BLOCKS", "Some of vector,matrix,dma,tcm; default all");
  command.add_option("--seed", arguments.model.seed, "Decides the programs; default 0")->type_name("N");
  command.add_option("--programs", stress.programs, "How many to run; default 20")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, int64_t{1'000'000'000}).description(""));
  add_list(command, "--opcodes", stress.opcodes, "NAMES",
           "Such as 'vadd.*,vld'; default all that the blocks support");
  auto* model_only = command.add_flag("--model-only", stress.model_only, "Run the programs with no RTL");
  command
      .add_option("--back-pressure", stress.back_pressure,
                  "The chance that a grant or a ready is held back; default random")
      ->type_name("P|random")
      ->excludes(model_only);
  command
      .add_option("--coverage", arguments.run.simulation.rtl.coverage,
                  "Report Verilator's line coverage, and write it here")
      ->type_name("FILE")
      ->check([](const std::string& file) { return file.empty() ? "it names no file" : ""; })
      ->excludes(model_only);
  command.add_option("--out", stress.folder, "Where a failing program goes; default here")->type_name("DIR");
  command.add_flag("--keep", stress.keeps_programs, "Write the programs that pass there too");
}

void add_sweep_options(CLI::App& command, sim::SweepOptions& options) {
  command.add_option("file", options.file, "A YAML file with models, a config and a grid")->required();
  command.add_option("--out", options.out, "Write results.csv, scores.csv and results.html")
      ->type_name("DIR")
      ->required();
  auto* jobs =
      command.add_option("-j,--jobs", options.jobs, "Points at a time; default one for each processor")
          ->type_name("N")
          ->check(CLI::Range(1, sim::kMostSweepJobs).description(""));
  command.add_option("--scheduler", options.scheduler, "Run the points on this Dask cluster")
      ->type_name("ADDRESS")
      ->excludes(jobs);
  command.add_option("--cache", options.cache, "Keep finished points here; default in hexlane's own cache")
      ->type_name("DIR");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("hexlane: a cycle-approximate simulator of a vector/tensor DSP", "hexlane");
  app.set_version_flag("--version", fmt::format("hexlane {}", sim::version()));
  app.require_subcommand(1);
  Arguments arguments;
  std::map<const CLI::App*, Command> commands;
  const auto add_command = [&](const char* name, const char* help, Command function) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    commands[command] = function;
    return *command;
  };

  CLI::App& runner = add_command("run", "Simulate a model, and report its values and cycles", run);
  add_model_options(runner, arguments);
  add_run_options(runner, arguments);
  add_debug_options(runner, arguments);
  add_rtl_options(runner, arguments);

  CLI::App& compiler = add_command("compile", "Lower a graph to a program", compile);
  add_model_options(compiler, arguments);
  add_iterations(compiler, arguments, "Above 1: keep the constants that fit in TCM between launches");
  compiler.add_option("-o,--output", arguments.out, "The program to write")
      ->type_name("FILE.hlx")
      ->required();

  CLI::App& assembler = add_command("asm", "Turn assembly into a program", assemble);
  assembler.add_option("source", arguments.model.model, "An assembly file")->required();
  add_machine_options(assembler, arguments);
  assembler.add_option("-o,--output", arguments.out, "The program to write")
      ->type_name("FILE.hlx")
      ->required();

  CLI::App& disassembler = add_command("disasm", "Turn a program into assembly", disassemble);
  disassembler.add_option("program", arguments.model.model, "A .hlx file")->required();
  disassembler.add_option("-o,--output", arguments.out, "Default: standard output")->type_name("FILE.s");

  CLI::App& inspector =
      add_command("inspect", "Describe a model, or print a stage of its compilation", inspect);
  add_model_options(inspector, arguments);
  add_iterations(inspector, arguments, "As for compile");
  inspector.add_option("--stage", arguments.stage, "The stage to print")
      ->check(CLI::IsMember({"graph", "lowered", "schedule", "program"}));

  CLI::App& comparer = add_command("compare", "Say where two runs differ", compare);
  comparer.add_option("A", arguments.reports[0], "A report.json, or the folder of --out")->required();
  comparer.add_option("B", arguments.reports[1], "Another")->required();

  add_sweep_options(add_command("sweep", "Run models on many machines", sweep), arguments.sweep);
  add_command("sweep-worker", "", sweep_worker)
      .group("");  // What a sweep starts; its protocol is not public.

  CLI::App& lister = add_command("configs", "List the presets, or print a resolved machine", configs);
  const auto* config = lister.add_option("config", arguments.config, "A preset or a YAML file");
  add_overrides(lister, arguments);
  lister.add_flag("--json", arguments.json, "As JSON, with latencies, packet rules and opcodes");

  CLI::App& rtl = *app.add_subcommand("rtl", "Work with the RTL outside a run")->require_subcommand(1);
  CLI::App* sources =
      rtl.add_subcommand("sources", "Write the generated packages, and a .f list for each block");
  commands[sources] = rtl_sources;
  add_rtl_sources_options(*sources, arguments);
  CLI::App* exporter =
      rtl.add_subcommand("export", "Write one block's stimulus and results, for a testbench");
  commands[exporter] = rtl_export;
  add_rtl_export_options(*exporter, arguments);
  CLI::App* stress = rtl.add_subcommand("stress", "Run random programs on the RTL, in lock step");
  commands[stress] = rtl_stress;
  add_stress_options(*stress, arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  arguments.list_presets = config->empty() && arguments.overrides.empty();
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  for (const char* name : {"--config", "config"}) {
    const CLI::Option* option = chosen->get_option_no_throw(name);
    arguments.names_config |= option != nullptr && !option->empty();
  }
  const FileClaims claims;
  sim::claim_named_inputs(arguments.model.inputs.arguments);
  sim::claim_named_inputs(arguments.run.expected);
  FileClaims::output("--wave", arguments.run.simulation.rtl.wave);
  FileClaims::output("--coverage", arguments.run.simulation.rtl.coverage);
  return commands.at(chosen)(arguments);
}

ExitStatus fail(ExitStatus status, const char* kind, const char* message) {
  std::fprintf(stderr, "hexlane: %s: %s\n", kind, message);
  return status;
}

}  // namespace
}  // namespace hexlane::cli

int main(int argc, char** argv) {
  using namespace hexlane::cli;
  hexlane::remove_unfinished_files_on_signals();
  try {
    return parse_and_run(argc, argv);
  } catch (const hexlane::InputError& error) {
    return fail(kBadInput, "error", error.what());
  } catch (const hexlane::Fault& error) {
    return fail(kFailure, "fault", error.what());
  } catch (const std::bad_alloc&) {
    return fail(kBadInput, "error", "the host is out of memory; --timing-only needs much less");
  } catch (const std::exception& error) {
    return fail(kFailure, "internal error, please report it", error.what());
  }
}

#include "sim/run.h"

#include <cmath>

#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/debug/output_checks.h"
#include "sim/float_checks.h"
#include "sim/guard_checks.h"
#include "sim/in_parts.h"
#include "sim/tensors/tensor_files.h"

namespace hexlane::sim {
namespace {

// Compiled code always ends; a stream from elsewhere may not.
constexpr Cycle kDefaultCycleLimit = 1'000'000'000;

bool has_foreign_code(const Model& model) {
  const auto is_custom = [](const graph::Node& node) { return graph::is_any_of<graph::Custom>(node.op); };
  return !model.graph || std::ranges::any_of(model.graph->nodes, is_custom);
}

// Tells whether any of them is random.
bool set_inputs(const Program& program, const RunOptions& options, RunResult& result) {
  auto [contents, seeded] = gather_inputs(program.regions_of(DramRegion::Kind::kInput), options.inputs,
                                          options.seed, options.simulation.values);
  result.inputs = std::move(contents);
  constexpr size_t kMostNamed = 4;
  if (seeded.size() > kMostNamed) seeded = {fmt::format("{} and {} others", seeded[0], seeded.size() - 1)};
  if (!seeded.empty()) {
    result.assumptions.push_back(
        fmt::format("Random values from seed {} stand for input {}.", options.seed, join(seeded, ", ")));
  }
  return !seeded.empty();
}

std::map<size_t, Bytes> read_expected(const Program& program, const RunOptions& options) {
  const auto tensors = program.regions_of(DramRegion::Kind::kOutput);
  std::map<size_t, Bytes> expected;
  for (const auto& [index, file] : match_files(tensors, options.expected, "--expect"))
    expected[index] = read_tensor(*tensors[index], file);
  return expected;
}

}  // namespace

RunResult run(const Model& model, const Machine& machine, const RunOptions& options) {
  if (options.check && !model.graph)
    refuse("{}: --check needs a graph to compare with; use --expect for a program", model.name);
  if (std::isnan(options.tolerance) || options.tolerance < 0) refuse("--tolerance must be 0 or more");
  const Program& program = model.program();
  at_place(model.name, [&] { check_fits(program, machine); });
  RunResult result{.assumptions = program.assumptions,
                   .strict = options.simulation.strict,
                   .rtl_blocks = options.simulation.rtl.blocks};
  const bool has_random_inputs = set_inputs(program, options, result);
  GuardChecker guards(program);
  if (options.simulation.values) guards.check_inputs(result.inputs, options.inputs.arguments);
  const std::map<size_t, Bytes> expected = read_expected(program, options);

  SimulationOptions settings = options.simulation;
  settings.taps = options.check;
  if (has_foreign_code(model) && settings.max_cycles == kNever) settings.max_cycles = kDefaultCycleLimit;
  RangeWatcher watcher(program, result.inputs);
  if (!program.watches.empty() || guards.needs_taps()) {
    settings.sees_taps = [&](int64_t tapped, std::span<const uint8_t> part) {
      watcher.see(tapped, part);
      guards.see(tapped, part);
    };
  }
  const double start = cpu_seconds();
  const Launches launches{options.iterations, model.graph.has_value()};
  if (launches.count > 1) {
    LaunchResults all = simulate_launches(program, machine, result.inputs, settings, launches);
    result.simulation = std::move(all.last);
    result.iterations = launches.count;
    result.launches_simulated = all.simulated;
    result.first_cycles = all.first_cycles;
    if (options.check && all.outputs_changed)
      result.mismatches.emplace_back("the outputs of the first launch differ from those of the last");
  } else {
    result.simulation = simulate_in_parts(model, machine, result.inputs, settings);
    result.first_cycles = result.simulation.statistics.cycles;
  }
  result.simulate_seconds = cpu_seconds() - start;

  if (options.check && model.graph) {
    const std::vector<Bytes> tapped = std::move(result.simulation.tapped);
    const auto& check = result.check.emplace(reference::check(
        *model.graph, {result.inputs, result.simulation.outputs, tapped, model.compilation.tap_meanings}));
    if (!check.mismatch.empty()) result.mismatches.push_back(check.mismatch);
  }
  if (settings.values) judge_floats(model, watcher, has_random_inputs, result);
  guards.judge(has_random_inputs, result);
  const FinishedRun finished{program,
                             machine,
                             result.inputs,
                             settings,
                             result.simulation.outputs,
                             model.compilation.before || model.compilation.after,
                             launches};
  std::ranges::move(compare_outputs(finished, expected, options.tolerance),
                    std::back_inserter(result.mismatches));
  if (options.find_uninitialised)
    std::ranges::move(find_uninitialised_outputs(finished), std::back_inserter(result.mismatches));
  return result;
}

}  // namespace hexlane::sim

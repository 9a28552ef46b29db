#include "compiler_bridge/compile.h"

#include <algorithm>

#include "compiler_bridge/passes/input_limits.h"
#include "compiler_bridge/passes/passes.h"
#include "compiler_bridge/schedule/control_code.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane {
namespace {

bool computes_wide_integers(const graph::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const graph::Node& node) {
    const auto is_wide = [&](graph::TensorId id) {
      return graph.tensors[id].type == DataType::kI64 && !graph.tensors[id].stays_wide;
    };
    if (graph::only_moves(node.op) ||
        graph::is_any_of<graph::Convolution, graph::MatMul, graph::ArgMax>(node.op))
      return false;
    return is_wide(node.output()) || std::ranges::any_of(node.inputs, is_wide);
  });
}

// One node may have become several layers, with its name.
Interval find_layer(const std::vector<Layer>& layers, const std::string& name) {
  std::vector<std::string> names(layers.size());
  std::ranges::transform(layers, names.begin(), &Layer::name);
  const bool names_a_layer = std::ranges::count(names, name) > 0;
  Interval found;
  for (int64_t at = 0; at < std::ssize(layers); ++at) {
    if (names_a_layer ? names[at] != name : std::ranges::count(layers[at].nodes, name) == 0) continue;
    found = {found.size() == 0 ? at : found.begin, at + 1};
  }
  if (found.size() == 0) refuse("--layer: there is no layer '{}'{}", name, did_you_mean(name, names));
  return found;
}

void keep_only_layers(Program& program, Interval part) {
  program.layers = {program.layers.begin() + part.begin, program.layers.begin() + part.end};
  for (auto& origin : program.origins) {
    if (origin.layer != kNoLayer) origin.layer -= static_cast<int>(part.begin);
  }
}

// What is the same for every part of a graph.
void describe_target(Program& program, const graph::Graph& graph, const Machine& machine) {
  program.made_for = machine.name;
  for (const MachineKey& key : machine_keys()) {
    if ((key.flags & MachineKey::kBindsPrograms) != 0) program.required.emplace(key.name, key.get(machine));
  }
  program.assumptions = graph.assumptions;
  if (computes_wide_integers(graph))
    program.assumptions.emplace_back("64-bit integers are computed in 32 bits.");
  if (machine.cores > 1) {
    program.assumptions.push_back(
        fmt::format("Only one of the {} cores is used: graphs are not yet split among them.", machine.cores));
  }
}

}  // namespace

Compilation compile(const graph::Graph& source, const Machine& machine, const std::string& layer) {
  graph::Graph graph = source;
  passes::drop_idle_steps(graph);
  passes::fill_output_stages(graph);
  passes::delay_widening(graph);
  passes::lower_products(graph, machine);
  passes::join_formulas(graph, machine);
  passes::make_tables(graph);
  passes::fold_layouts(graph);
  passes::fuse(graph);
  passes::lower_lanes(graph, machine);
  passes::lower_moves(graph, machine);

  Compilation result{.lowered_text = graph::to_text(graph)};
  Program& program = result.program;
  std::vector<schedule::LayerPlan> layers;
  for (const graph::Node& node : graph.nodes) {
    if (std::holds_alternative<graph::Reshape>(node.op)) continue;
    layers.push_back(
        {&node, at_place(node.describe(), [&] { return kernels::select_kernel(graph, node, machine); })});
    const graph::Tensor& output = graph.tensors[node.output()];
    const int64_t macs = graph::count_macs(graph, node);
    // An importer may have made several nodes of one in the user's file.
    std::vector<std::string> sources = node.sources;
    sources.erase(std::ranges::unique(sources).begin(), sources.end());
    const bool is_on_matrix = layers.back().kernel->worker == kernels::Worker::kMatrix;
    program.layers.push_back({node.name, sources, macs, is_on_matrix ? macs : 0});
    program.tapped.push_back({output.name, output.bytes()});
    result.tap_meanings.push_back(output.stands_in.value_or(graph::StandIn{node.output(), {}}));
  }

  describe_target(program, graph, machine);

  const auto part_of = [&, whole = program](Interval part) {
    Program code = whole;
    schedule::Schedule schedule = schedule::make_schedule(graph, layers, part, machine);
    schedule::emit_code(schedule, machine, code);
    code.regions = std::move(schedule.regions);
    passes::limit_inputs(source, code.regions);
    code.taps = std::move(schedule.taps);
    result.schedule_text += schedule.text;
    keep_only_layers(code, part);
    return code;
  };
  const int64_t count = std::ssize(layers);
  const Interval chosen = layer.empty() ? Interval{0, count} : find_layer(program.layers, layer);
  if (chosen.begin > 0) result.before = part_of({0, chosen.begin});
  program = part_of(chosen);
  if (chosen.end < count) result.after = part_of({chosen.end, count});
  if (!layer.empty()) {
    program.assumptions.push_back(fmt::format(
        "The figures are for layer '{}' alone, with nothing overlapping it; the model computed the others.",
        layer));
  }
  return result;
}

}  // namespace hexlane

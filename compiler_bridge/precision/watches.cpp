#include "compiler_bridge/precision/watches.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler_bridge/precision/float_parts.h"
#include "isa/support/text.h"

namespace hexlane::precision {
namespace {

using namespace graph;

constexpr int64_t kLargestAngle = 64;  // From here on, rounding to fp16 may move a sine by 0.03.
constexpr size_t kMostLayersNamed = 6;

bool holds_any(const Layer& layer, const std::set<std::string>& nodes) {
  return nodes.contains(layer.name) ||
         std::ranges::any_of(layer.nodes, [&](const std::string& node) { return nodes.contains(node); });
}

void name_widened_layers(const Conversion& conversion, Program& program) {
  std::vector<std::string> names;
  for (Layer& layer : program.layers) {
    layer.is_widened = holds_any(layer, conversion.widened_nodes);
    const std::string name = describe_layer(layer);
    if (layer.is_widened && (names.empty() || names.back() != name)) names.push_back(name);
  }
  if (names.empty()) return;
  const size_t others = names.size() - std::min(names.size(), kMostLayersNamed);
  names.resize(names.size() - others);
  program.assumptions.push_back(
      fmt::format("These layers are widened to fp32, since fp16 would be wrong: {}{}.", join(names, ", "),
                  others > 0 ? fmt::format(" and {} more, which report.json marks", others) : ""));
}

}  // namespace

std::map<TensorId, Watch> find_watches(const Narrowed& narrowed, const Graph& source,
                                       const std::vector<Effects>& effects, const std::vector<Range>& huge) {
  const Graph& graph = narrowed.graph;
  const auto is_rounded = [&](TensorId id) {
    return graph.tensors[id].type != source.tensors[narrowed.origins[id]].type;
  };
  std::map<TensorId, Watch> watches;
  for (const Node& node : graph.nodes) {
    const TensorId id = node.output();
    const TensorId origin = narrowed.origins[id];
    const bool reads_halves = std::ranges::any_of(node.inputs, is_rounded);
    if (!graph.tensors[id].format().is_float() || !(is_rounded(id) || reads_halves)) continue;
    const bool holds_halves = is_rounded(id) || (reads_halves && only_converts(node.op));
    const auto spoils = [](Harm harm, double constant) {
      return harm == Harm::kSpoils && std::isfinite(constant);
    };
    Watch& watch = watches[id] = {.type = graph.tensors[id].type};
    if (holds_halves)
      watch.limit = effects[origin].is_angle ? kLargestAngle : static_cast<int64_t>(kLargestHalf);
    watch.signs[Watch::kAbove] = spoils(effects[origin].above, huge[origin].high);
    watch.signs[Watch::kBelow] = spoils(effects[origin].below, huge[origin].low);
    watch.signs[Watch::kFaint] = holds_halves && effects[origin].needs_digits;
    watch.signs.set(Watch::kNan);
    // A loop may convert an input and go on with it, so that it is never stored as fp16.
    if (is_rounded(id) && id != origin && effects[origin].needs_digits &&
        std::ranges::count(graph.inputs, origin) > 0)
      watches
          .try_emplace(origin,
                       Watch{.input = graph.tensors[origin].name, .layer = node.name, .type = DataType::kF32})
          .first->second.signs.set(Watch::kFaint);
  }
  return watches;
}

void record_conversion(const Conversion& conversion, const Graph& graph, Compilation& compilation) {
  Program& program = compilation.program;
  name_widened_layers(conversion, program);
  if (conversion.watches.empty()) return;
  for (const auto& [id, watch] : conversion.watches) {
    if (!watch.input.empty()) program.watches.push_back(watch);
  }
  std::set<std::string> nodes_with_gaps;
  for (const Node& node : graph.nodes) {
    if (has_gaps(node.op)) nodes_with_gaps.insert(node.name);
  }
  for (int64_t index = 0; index < std::ssize(program.tapped); ++index) {
    const TensorId id = compilation.tap_meanings[index].source;
    if (id >= std::ssize(graph.tensors) || !graph.tensors[id].format().is_float()) continue;
    const auto found = conversion.watches.find(id);
    const bool is_watched = found != conversion.watches.end() && found->second.input.empty();
    const bool makes_nan = holds_any(compilation.tap_layers[index], nodes_with_gaps);
    if (!is_watched && !makes_nan) continue;
    Watch& watch =
        program.watches.emplace_back(is_watched ? found->second : Watch{.type = graph.tensors[id].type});
    watch.tapped = index;
    watch.layer = compilation.tap_layers[index].name;
    if (makes_nan) watch.signs.reset(Watch::kNan);
  }
}

std::string describe_layer(const Layer& layer) {
  const bool says_all = layer.nodes.empty() || std::ranges::count(layer.nodes, layer.name) > 0;
  return fmt::format("'{}'{}", layer.name, says_all ? "" : fmt::format(" ({})", join(layer.nodes, ", ")));
}

}  // namespace hexlane::precision

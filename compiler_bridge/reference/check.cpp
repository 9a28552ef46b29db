#include "compiler_bridge/reference/check.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "compiler_bridge/reference/interpreter.h"
#include "compiler_bridge/reference/moves.h"

namespace hexlane::reference {
namespace {

using namespace graph;

// Bounds that allow everything allow a NaN too.
bool is_within(double value, double low, double high) {
  if (!std::isnan(value)) return value >= low && value <= high;
  return std::isnan(low) || (low == -kInfinity && high == kInfinity);
}

std::string compare(const Node& node, const Tensor& tensor, const Bounds& allowed, const Bounds& seen) {
  const std::vector<double>& actual = seen.low;
  const bool has_wholes = !allowed.wholes.empty();
  const std::vector<double>& high = allowed.upper();
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t at = std::ssize(actual) - 1; at >= 0; --at) {
    if (has_wholes ? seen.wholes[at] == allowed.wholes[at] : is_within(actual[at], allowed.low[at], high[at]))
      continue;
    ++wrong;
    first = at;
  }
  if (wrong == 0) return "";
  const std::string values =
      has_wholes ? fmt::format("{}, where the reference has {}", seen.wholes[first], allowed.wholes[first])
                 : fmt::format("{:.10g}, where the reference allows {:.10g} to {:.10g}", actual[first],
                               allowed.low[first], high[first]);
  return fmt::format("{} ({}) differs in {} of {} elements; the first is {}{} = {}", node.describe(),
                     name_of(node.op), wrong, actual.size(), tensor.name,
                     to_string(index_of(first, tensor.shape)), values);
}

// Every copy of the tensor that the run left: tapped ones, and the one in DRAM if it is an output.
std::vector<Bounds> observed(const Graph& graph, const Observations& run, TensorId id) {
  const auto values = [&](const Bytes& bytes) {
    return Bounds::of(graph.tensors[id].type, bytes, graph.tensors[id].elements());
  };
  std::vector<Bounds> copies;
  for (size_t at = 0; at < run.meanings.size(); ++at) {
    if (run.meanings[at].source == id)
      copies.push_back(
          values(elements_through(run.tapped[at], byte_size(graph.tensors[id].type), run.meanings[at].view)));
  }
  for (size_t at = 0; at < graph.outputs.size(); ++at) {
    if (graph.outputs[at] == id) copies.push_back(values(run.outputs[at]));
  }
  return copies;
}

}  // namespace

CheckResult check(const Graph& graph, const Observations& run) {
  CheckResult result{.nodes = std::ssize(graph.nodes)};
  std::vector<int> uses_left = graph.use_counts();
  std::map<TensorId, Bounds> values;
  for (size_t at = 0; at < graph.inputs.size(); ++at) {
    const Tensor& input = graph.tensors[graph.inputs[at]];
    values[graph.inputs[at]] = Bounds::of(input.type, run.inputs[at], input.elements());
  }
  for (const Node& node : graph.nodes) {
    Values inputs;
    for (const TensorId id : node.inputs)
      inputs.push_back(graph.tensors[id].is_constant ? nullptr : &values.at(id));
    const Tensor& output = graph.tensors[node.output()];
    Bounds allowed = allowed_results(graph, node, inputs);
    std::vector<Bounds> copies = observed(graph, run, node.output());
    for (Bounds& actual : copies) {
      result.mismatch = compare(node, output, allowed, actual);
      if (!result.mismatch.empty()) {
        result.failed_node = node.name;
        return result;
      }
      allowed = std::move(actual);
    }
    const bool is_compared = !copies.empty() && !is_any_of<Custom>(node.op);
    result.nodes_compared += is_compared ? 1 : 0;
    result.elements_compared += is_compared ? output.elements() : 0;
    values[node.output()] = std::move(allowed);
    for (const TensorId id : node.inputs) {
      if (--uses_left[id] == 0) values.erase(id);
    }
  }
  return result;
}

}  // namespace hexlane::reference

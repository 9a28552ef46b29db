#include "sim/run/in_parts.h"

#include <utility>

#include "hw/simulator/simulate.h"

namespace hexlane::sim {
namespace {

void take_taps(const Program& part, SimulationResult& from, SimulationResult& to) {
  for (const Tap& tap : part.taps) {
    if (!from.tapped.empty() && !from.tapped[tap.tensor].empty())
      to.tapped[tap.tensor] = std::exchange(from.tapped[tap.tensor], {});
  }
}

}  // namespace

SimulationResult simulate_in_parts(const Model& model, const Machine& machine,
                                   const std::vector<Bytes>& inputs, SimulationOptions options) {
  if (!options.values) return simulate(model.program(), machine, inputs, options);
  const std::optional<Program>& before = model.compilation.before;
  const std::optional<Program>& after = model.compilation.after;
  SimulationResult earlier;
  if (before)
    earlier = simulate(*before, machine, inputs,
                       {.taps = options.taps, .sees_taps = options.sees_taps, .keeps_memory = true});
  options.start = std::move(earlier.memory);
  options.keeps_memory = after.has_value();
  SimulationResult result = simulate(model.program(), machine, inputs, options);
  if (before) take_taps(*before, earlier, result);
  if (!after) return result;
  SimulationResult later =
      simulate(*after, machine, inputs,
               {.taps = options.taps, .sees_taps = options.sees_taps, .start = std::move(result.memory)});
  take_taps(*after, later, result);
  result.outputs = std::move(later.outputs);
  return result;
}

}  // namespace hexlane::sim

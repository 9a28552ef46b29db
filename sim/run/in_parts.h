#pragma once

#include "hw/simulation.h"
#include "sim/run/run.h"

namespace hexlane::sim {

// Runs the model's program with these options. If that is one layer, the model alone runs those around it,
// so the statistics are the layer's, and the outputs and taps the whole graph's.
SimulationResult simulate_in_parts(const Model& model, const Machine& machine,
                                   const std::vector<Bytes>& inputs, SimulationOptions options);

}  // namespace hexlane::sim

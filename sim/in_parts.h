#pragma once

#include "hw/simulation.h"
#include "sim/model.h"

namespace hexlane::sim {

// The memory from which the model's program starts: what the layers before it leave, if it is only one of
// them.
std::shared_ptr<const MemoryState> memory_before(const Model& model, const Machine& machine,
                                                 const std::vector<Bytes>& inputs);

// Runs the model's program with these options. If that is one layer, the model alone runs those around it,
// so the statistics are the layer's, and the outputs and taps the whole graph's.
SimulationResult simulate_in_parts(const Model& model, const Machine& machine,
                                   const std::vector<Bytes>& inputs, SimulationOptions options);

}  // namespace hexlane::sim

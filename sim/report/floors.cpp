#include "sim/report/floors.h"

#include <cmath>

namespace hexlane::sim {
namespace {

// A whole number of cycles makes up any run, so the nearest is still a lower bound.
Cycle whole_cycles(double cycles) { return std::llround(std::min(cycles, 0x1p62)); }

}  // namespace

Cycle Floors::compute_cycles() const { return whole_cycles(std::max(matrix, vector)); }
Cycle Floors::memory_cycles() const { return whole_cycles(memory); }

Floors floors_of(const Layer& layer, const Counters& counters, const Machine& machine) {
  const auto cores = static_cast<double>(machine.cores);
  const double useful =
      layer.matrix_macs >= counters.matrix_macs
          ? 1
          : static_cast<double>(layer.matrix_macs) / static_cast<double>(counters.matrix_macs);
  return {.matrix = useful * counters.matrix_peak_cycles / cores,
          .vector = static_cast<double>(layer.vector_macs()) / machine.vector_macs_per_cycle() / cores,
          .memory = static_cast<double>(layer.least_dram_bytes) / machine.dram_bytes_per_cycle(),
          .dram_bytes = layer.least_dram_bytes};
}

Floors floors_of(const Program& program, const Statistics& statistics, const Machine& machine) {
  Floors sum;
  for (size_t index = 0; index < program.layers.size(); ++index) {
    const Floors layer = floors_of(program.layers[index], statistics.layers[index + 1].counters, machine);
    sum.matrix += layer.matrix;
    sum.vector += layer.vector;
    sum.memory += layer.memory;
    sum.dram_bytes += std::min(layer.dram_bytes, std::numeric_limits<int64_t>::max() - sum.dram_bytes);
  }
  return sum;
}

}  // namespace hexlane::sim

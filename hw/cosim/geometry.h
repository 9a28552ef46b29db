#pragma once

#include <algorithm>

#include "isa/machine/machine.h"
#include "isa/semantics/matrix_chunks.h"
#include "isa/support/integers.h"

// How many ports on TCM each part of a core has. A port moves one line a cycle.
namespace hexlane::cosim {

inline constexpr int kLineNumberBits = 32;
inline constexpr int64_t kScalarPorts = 2;

inline int64_t bank_of(int64_t line, const Machine& machine) {
  return (line + line / machine.tcm.banks) % machine.tcm.banks;
}

// The most lines that a run of bytes at any address lies in.
inline int64_t lines_spanned(int64_t bytes, const Machine& machine) {
  return ceil_div(bytes, machine.tcm.bank_bytes) + 1;
}

// For a load and a store in one packet, or for the 16-bit lanes that a gather has to fetch in a cycle.
inline int64_t vector_ports(const Machine& machine) {
  const Machine::Vector& vector = machine.vector;
  const int64_t steps = std::max<int64_t>(1, vector.gather_cycles - vector.issue_interval + 1);
  return std::max(2 * ceil_div(vector.bytes, machine.tcm.bank_bytes),
                  std::min(machine.tcm.banks, ceil_div(vector.bytes / 2, steps)));
}

// The output stage's come first, for results and then for the column table, and then the feed's.
inline int64_t matrix_output_ports(const Machine& machine) {
  return matrix_write_ports(machine) + machine.feed_ports();
}
inline int64_t matrix_ports(const Machine& machine) {
  return matrix_output_ports(machine) + machine.feed_ports();
}

// The write side's come first, then the read side's.
inline int64_t dma_write_ports(const Machine& machine) {
  return lines_spanned(machine.dma.burst_bytes, machine);
}
inline int64_t dma_read_ports(const Machine& machine) {
  return lines_spanned(std::max<int64_t>(machine.dma.burst_bytes, 64), machine);
}
inline int64_t dma_ports(const Machine& machine) {
  return dma_write_ports(machine) + dma_read_ports(machine);
}

struct PortRange {
  int64_t first;
  int64_t count;
};

// Where they are among all of a core's, of which the lowest number wins a bank.
struct PortMap {
  explicit PortMap(const Machine& chip) : machine(chip) {}

  PortRange matrix() const { return {0, matrix_ports(machine)}; }
  PortRange scalar(int64_t thread) const {
    return {matrix_ports(machine) + thread * kScalarPorts +
                std::min(thread, machine.vector.contexts) * vector_ports(machine),
            kScalarPorts};
  }
  PortRange vector(int64_t thread) const {
    return {scalar(thread).first + kScalarPorts, vector_ports(machine)};
  }
  PortRange dma(int64_t engine) const {
    return {scalar(machine.scalar.threads).first + engine * dma_ports(machine), dma_ports(machine)};
  }
  // The priority of the agent that has a port.
  int owner(int64_t port) const {
    if (port >= dma(0).first)
      return static_cast<int>(1 + machine.scalar.threads + (port - dma(0).first) / dma_ports(machine));
    int threads = 0;
    while (scalar(threads).first <= port) ++threads;
    return threads;
  }
  int64_t total() const { return dma(machine.dma.engines).first; }

  const Machine& machine;
};

}  // namespace hexlane::cosim

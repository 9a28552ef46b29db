#pragma once

#include <algorithm>

#include "isa/machine/machine.h"
#include "isa/support/integers.h"

namespace hexlane::model {

// The output stage's ports for results. They keep its lanes busy on rows of a tile's width and on words, also
// where each of those crosses into a second line.
inline int64_t matrix_write_ports(const Machine& machine) {
  const int64_t lanes = machine.matrix.output_lanes;
  return 2 * std::max(ceil_div(lanes, machine.matrix.n), ceil_div(4 * lanes, machine.tcm.bank_bytes));
}

}  // namespace hexlane::model

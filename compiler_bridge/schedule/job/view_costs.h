#pragma once

#include "compiler_bridge/schedule/job/job.h"

namespace hexlane::schedule {

// Whether a kernel can work on an operand that lies there.
bool suits(const kernels::Operand& operand, const View& view, const Machine& machine);

// Roughly what a layer costs with its operands dense and in TCM, and what one adds by lying as it does.
double plain_cycles(const KernelCosts& costs);
double added_cycles(const KernelCosts& costs, int64_t bytes, const View& view, bool is_in_dram);

}  // namespace hexlane::schedule

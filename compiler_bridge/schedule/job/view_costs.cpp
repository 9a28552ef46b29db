#include "compiler_bridge/schedule/job/view_costs.h"

namespace hexlane::schedule {

bool suits(const kernels::Operand& operand, const View& view, const Machine& machine) {
  if (!operand.takes_pitch) return view.pitch == 0 && view.offset % tcm_alignment(machine) == 0;
  if (view.offset % operand.element_bytes != 0 || view.pitch % operand.element_bytes != 0) return false;
  // Rows of one element would leave no axis that is contiguous.
  return view.pitch == 0 || (view.row_bytes > operand.element_bytes && view.strides(operand).has_value());
}

double plain_cycles(const KernelCosts& costs) {
  return costs.work_cycles() + handoff_cycles(costs.machine());
}

double added_cycles(const KernelCosts& costs, int64_t bytes, const View& view, bool is_in_dram) {
  const Machine& machine = costs.machine();
  const kernels::Worker worker = costs.kernel().worker;
  const int64_t run = view.pitch == 0 ? bytes : view.row_bytes;
  const cost::Runs runs{static_cast<double>(bytes) / static_cast<double>(run), run, view.offset, view.pitch,
                        view.pitch};
  if (is_in_dram) return costs.transfers().with_dram(runs).cycles;
  if (worker == kernels::Worker::kDma) {
    return cost::price_tcm_transfer(runs, machine).cycles -
           cost::price_tcm_transfer({1, bytes}, machine).cycles;
  }
  // The matrix unit takes its rows one by one, wherever they lie.
  if (worker == kernels::Worker::kMatrix) return 0;
  const int64_t vector = machine.vector.bytes;
  const bool was_aligned = view.pitch == 0 || run % vector == 0;
  if (!was_aligned || (view.offset % vector == 0 && view.pitch % vector == 0)) return 0;
  return static_cast<double>(ceil_div(bytes, vector) * machine.vector.issue_interval) /
         static_cast<double>(machine.vector.contexts);
}

}  // namespace hexlane::schedule

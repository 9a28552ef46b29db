#include "compiler_bridge/schedule/view_costs.h"

#include <numeric>

#include "compiler_bridge/schedule/tiling.h"

namespace hexlane::schedule {
namespace {

constexpr double kCyclesOfAnyLayer = 60;
constexpr double kExposedShareOfDma = 0.5;  // The rest runs beside other layers.

}  // namespace

bool suits(const kernels::Operand& operand, const View& view, const Machine& machine) {
  if (!operand.takes_pitch) return view.pitch == 0 && view.offset % tcm_alignment(machine) == 0;
  if (view.offset % operand.element_bytes != 0 || view.pitch % operand.element_bytes != 0) return false;
  // Rows of one element would leave no axis that is contiguous.
  return view.pitch == 0 || (view.row_bytes > operand.element_bytes && view.strides(operand).has_value());
}

double plain_cycles(const kernels::TiledKernel& kernel, const Machine& machine) {
  return kCyclesOfAnyLayer + estimate_cycles(kernel, kernel.all_work().size, machine) *
                                 (kernel.worker == kernels::Worker::kDma ? kExposedShareOfDma : 1);
}

double added_cycles(kernels::Worker worker, int64_t bytes, const View& view, bool is_in_dram,
                    const Machine& machine) {
  const int64_t run = view.pitch == 0 ? bytes : view.row_bytes;
  const double runs = static_cast<double>(bytes) / static_cast<double>(run);
  const auto blocks = [&](int64_t block) {
    return runs * kernels::blocks_touched(run, view.offset, view.pitch, block);
  };
  if (is_in_dram) {
    const int64_t burst = machine.dram.burst_bytes;
    return std::max(blocks(burst) * static_cast<double>(burst) / machine.dram_bytes_per_cycle(),
                    blocks(machine.dma.burst_bytes));
  }
  if (worker == kernels::Worker::kDma) {
    const int64_t burst = machine.dma.burst_bytes;
    return kExposedShareOfDma * (blocks(burst) - static_cast<double>(ceil_div(bytes, burst)));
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

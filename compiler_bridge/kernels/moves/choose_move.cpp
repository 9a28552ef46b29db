// DMA runs beside everything else, so it takes every move that it does not make much slower.

#include "compiler_bridge/kernels/moves/move_kernels.h"

namespace hexlane::kernels {
namespace {

// For a descriptor that is not in the engine's cache, or for a kernel's constants and registers.
constexpr double kStartCycles = 30;

void prefer(Offer& best, const std::optional<Offer>& other, double start_cycles = 0) {
  if (other && other->cycles + start_cycles < best.cycles) best = {other->cycles + start_cycles, other->make};
}

Offer offer_move(const KernelContext& context, const Move& move) {
  Offer best = offer_dma_move(context, move);
  if (!is_short_run(move.mean_run_bytes(), context.machine)) return best;
  prefer(best, offer_matrix_transpose(context, move));
  prefer(best, offer_selection(context, move), kStartCycles);
  return best;
}

Offer offer_gather(const KernelContext& context, const graph::Gather& op) {
  const graph::Tensor table = context.input(0);
  const graph::Tensor indices = context.input(1);
  const Shape view = graph::around_axes(table.shape, op.axis, op.axis + 1);
  const Picks picks{view[0], view[1], byte_size(table.type, view[2]), indices.elements(), indices.type};
  Offer best = offer_dma_gather(context, picks);
  best.cycles += kStartCycles;
  prefer(best, offer_lane_gather(context, picks), kStartCycles);
  return best;
}

}  // namespace

Kernel make_move_kernel(const KernelContext& context) {
  const auto* gather = std::get_if<graph::Gather>(&context.node.op);
  Offer best = gather != nullptr ? offer_gather(context, *gather) : Offer{graph::kInfinity};
  if (const auto move = describe_move(context.graph, context.node)) {
    // Each piece of constant indices may need a descriptor of its own.
    const double start_cycles =
        gather != nullptr ? static_cast<double>(move->pieces() - 1) * kStartCycles : 0;
    prefer(best, offer_move(context, move->in_bytes()), start_cycles);
  }
  return best.make();
}

}  // namespace hexlane::kernels

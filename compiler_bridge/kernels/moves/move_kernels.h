#pragma once

#include "compiler_bridge/kernels/cost_model.h"
#include "compiler_bridge/kernels/moves/move.h"

// The ways to carry out a move. Each Move here is in bytes.
namespace hexlane::kernels {

// A kernel that could be made. Making it may add constants to the graph, so only the best one is.
struct Offer {
  double cycles;  // For all the work.
  std::function<Kernel()> make;
};

// By DMA, which takes operands at a pitch. Unlike the others, this move is in elements.
Kernel make_pitched_move(const KernelContext& context, const Move& move);

Offer offer_dma_move(const KernelContext& context, const Move& move);
std::optional<Offer> offer_selection(const KernelContext& context, const Move& move);
std::optional<Offer> offer_matrix_transpose(const KernelContext& context, const Move& move);

// A Gather as picks from the middle axis of [outer, rows, row_bytes].
struct Picks {
  int64_t outer;
  int64_t rows;
  int64_t row_bytes;
  int64_t count;
  DataType index_type;
};

Offer offer_dma_gather(const KernelContext& context, const Picks& picks);
std::optional<Offer> offer_lane_gather(const KernelContext& context, const Picks& picks);

// The most that the smallest tile of a move should need, so that it takes no room from other layers.
inline int64_t room_for_a_move(const Machine& machine) { return machine.tcm_bytes() / 4; }

// Gives a kernel the first `work_axes` of a move as its work, and the inputs and the result as operands.
// A tile takes all of the later axes.
void lay_out_move(TiledKernel& kernel, const Move& move, size_t work_axes, graph::TensorId result);

// The bytes of the inputs that the whole of the work spans, whether it uses them or not.
int64_t spanned_bytes(const TiledKernel& kernel);

}  // namespace hexlane::kernels

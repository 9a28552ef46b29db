// Each piece of a move is one strided copy or fill: an edge has stride 0, and a mirror a negative one.

#include "compiler_bridge/kernels/moves/move_kernels.h"

namespace hexlane::kernels {
namespace {

class DmaMove final : public TiledKernel {
 public:
  DmaMove(const KernelContext& context, const Move& move)
      : machine_(context.machine),
        move_(move),
        bytes_(element_count(move.shape())),
        run_bytes_(move.mean_run_bytes()) {
    worker = Worker::kDma;
    lay_out_move(*this, move, move.axes.size(), context.node.output());
    axes.back().granule = move.element_bytes;
    // Short runs would waste DRAM's bursts, so whole tiles are fetched first if little of them is spare.
    const bool stages = run_bytes_ < 4 * machine_.dram.burst_bytes && spanned_bytes(*this) <= 2 * bytes_ &&
                        least_footprint(*this, machine_) <= room_for_a_move(machine_) / 4;
    for (size_t input = 0; input < move.inputs.size(); ++input) operands[input].stays_home = !stages;
    for (Operand& operand : operands) operand.takes_pitch = true;
  }

  std::optional<double> cycles(const Shape& size) const override {
    const int64_t bytes = element_count(size);
    const double share = static_cast<double>(bytes) / static_cast<double>(bytes_);
    const int64_t run_bytes = std::min(run_bytes_, size.back() < axes.back().extent ? size.back() : bytes);
    return cost::move_cycles(bytes, run_bytes, machine_) +
           share * static_cast<double>(move_.pieces() * machine_.dma.setup_cycles);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    for_each_piece(move_, tile.start, tile.size, [&](std::span<const Stretch> piece) {
      const int input = input_of(piece);
      const Placed& source = placed[std::max(input, 0)];
      Transfer transfer{.run_bytes = 1, .fills = input == Stretch::kFill};
      Shape from(piece.size());
      Shape to(piece.size());
      for (size_t axis = piece.size(); axis-- > 0;) {
        const Stretch& stretch = piece[axis];
        const size_t source_axis = move_.axes[axis].from;
        from[source_axis] = stretch.source;
        to[axis] = stretch.destination;
        transfer.axes.push_back({stretch.count,
                                 transfer.fills ? 0 : stretch.step * source.strides[source_axis],
                                 placed.back().strides[axis]});
      }
      transfer.source = transfer.fills ? move_.fill : source.address_of(from);
      transfer.destination = placed.back().address_of(to);
      code.move(transfer);
    });
  }

 private:
  const Machine& machine_;
  Move move_;
  int64_t bytes_;
  int64_t run_bytes_;  // On average.
};

}  // namespace

Kernel make_pitched_move(const KernelContext& context, const Move& move) {
  return std::make_unique<DmaMove>(context, move.in_bytes(context.row_elements));
}

Offer offer_dma_move(const KernelContext& context, const Move& move) {
  return {context.costs.of(DmaMove(context, move)).work_cycles(),
          [context, move] { return std::make_unique<DmaMove>(context, move); }};
}

}  // namespace hexlane::kernels

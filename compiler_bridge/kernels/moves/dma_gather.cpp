// Indexed DMA takes the rows from wherever the table lives, so only those that are picked ever move.

#include "compiler_bridge/kernels/moves/move_kernels.h"
#include "isa/support/error.h"

namespace hexlane::kernels {
namespace {

class DmaGather final : public TiledKernel {
 public:
  DmaGather(const KernelContext& context, const Picks& picks) : machine_(context.machine), picks_(picks) {
    worker = Worker::kDma;
    axes = {{Axis::Family::kRows, picks.outer},
            {Axis::Family::kRows, picks.count},
            {Axis::Family::kRows, picks.row_bytes}};
    const Dimension outer{picks.outer, {{kOuter}}};
    const Dimension pick{picks.count, {{kPick}}};
    const Dimension row{picks.row_bytes, {{kByte}}};
    operands = {{.tensor = context.node.inputs[0],
                 .dimensions = {outer, {picks.rows, {}, picks.rows}, row},
                 .stays_home = true},
                {.tensor = context.node.inputs[1],
                 .dimensions = {pick},
                 .element_bytes = byte_size(picks.index_type)},
                {context.node.output(), {outer, pick, row}}};
  }

  std::optional<double> cycles(const Shape& size) const override {
    return cost::move_cycles(element_count(size), size[kByte], machine_) +
           static_cast<double>(size[kOuter] * size[kPick]);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const Placed& table = placed[kTable];
    const Placed& result = placed[kResult];
    code.pick({placed[kIndices].address, picks_.index_type, picks_.rows});
    code.move({.source = table.address,
               .destination = result.address,
               .run_bytes = tile.size[kByte],
               .axes = {{tile.size[kPick], table.strides[kPick], result.strides[kPick]},
                        {tile.size[kOuter], table.strides[kOuter], result.strides[kOuter]}},
               .is_indexed = true});
  }

 private:
  enum : uint8_t { kTable, kIndices, kResult };
  enum : uint8_t { kOuter, kPick, kByte };

  const Machine& machine_;
  Picks picks_;
};

}  // namespace

Offer offer_dma_gather(const KernelContext& context, const Picks& picks) {
  const DmaGather trial(context, picks);
  return {context.costs.of(trial).work_cycles(), [trial, picks] {
            if (picks.rows > kMaxIndexedRows || !fits_int32(picks.row_bytes)) {
              refuse("it picks from {} rows of {} bytes, and indexed DMA allows {} of either", picks.rows,
                     picks.row_bytes, kMaxIndexedRows);
            }
            return std::make_unique<DmaGather>(trial);
          }};
}

}  // namespace hexlane::kernels

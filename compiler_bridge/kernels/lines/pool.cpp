// A subroutine does a few rows of one run of positions, whose windows have the same columns inside the input,
// so it never meets the padding.

#include "compiler_bridge/kernels/lines/pool.h"

#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/lines/pool_run.h"

namespace hexlane::kernels {
namespace {

using graph::Pool;

constexpr int64_t kPixelsThatRepayALoad = 256;  // Of a constant, from DRAM.

// A pool cannot cut its window, so one that stands for a reduction has to leave TCM room for several tiles.
constexpr int64_t kWindowsThatFillTcm = 8;
constexpr int64_t kBytesOfAFairTile = 128;  // Along the channels.
constexpr int64_t kLeastLengthForACall = 16;

class PoolKernel final : public VectorKernel {
 public:
  PoolKernel(const KernelContext& context, const Pool& op, const Shape& in, const Shape& out, bool divides)
      : VectorKernel(context),
        op_(op),
        in_(in),
        divides_(divides),
        lanes_(op.kind, context.input(0).format(), context.output().format(), op.window[0] * op.window[1],
               bytes_) {
    axes = {{Axis::Family::kRows, out[0]},
            {Axis::Family::kRows, out[1]},
            {Axis::Family::kRows, out[2]},
            {Axis::Family::kColumns, out[3], kColumnGranule}};
    operands = {{.tensor = context.node.inputs[0],
                 .dimensions = {{in[0], {{kBatch}}},
                                {in[1], {{kY, op.stride[0]}}, op.window[0], -op.pad_before[0]},
                                {in[2], {{kX, op.stride[1]}}, op.window[1], -op.pad_before[1]},
                                {in[3], {{kChannel}}}},
                 .element_bytes = lanes_.input_bytes(),
                 .takes_pitch = true}};
    PoolRun row = run_of(out[2], in[3], op.window[1], true);
    row.has_control = out[0] * out[1] * out[2] >= kPixelsThatRepayALoad && !RunPlan::packs_by_dealing(row);
    has_control_ = row.has_control && !RunPlan::is_flat(row) && RunPlan::pixels_in_chunk(lanes_, row) > 1;
    if (has_control_) {
      operands.push_back(
          {context.add_constant("packing", RunPlan::packing_control(lanes_, row)), {{bytes_, {}, bytes_}}});
    }
    operands.push_back(
        {.tensor = context.node.output(),
         .dimensions = {{out[0], {{kBatch}}}, {out[1], {{kY}}}, {out[2], {{kX}}}, {out[3], {{kChannel}}}},
         .element_bytes = lanes_.output_bytes(),
         .takes_pitch = true});
  }

  std::optional<double> cycles(const Shape& size) const override {
    const auto packets = [&](int64_t positions, int64_t columns) {
      PoolRun run = run_of(positions, size[kChannel], columns, size[kChannel] == in_[kChannel]);
      run.channels = channels_at_once(run);
      return static_cast<double>(ceil_div(size[kChannel], run.channels)) *
             RunPlan(lanes_, run).packets(size[kY]);
    };
    // Every tile takes its share of the positions at the two ends.
    const int64_t width = axes[kX].extent;
    const int64_t whole =
        std::max<int64_t>(0, end_of_whole_windows() - ceil_div(op_.pad_before[1], op_.stride[1]));
    const int64_t inside = ceil_div(whole * size[kX], width);
    double total = inside > 0 ? packets(inside, op_.window[1]) : 0;
    if (whole < width) {
      total += packets(1, std::min(in_[kX], op_.window[1] - op_.pad_before[1] / 2)) *
               static_cast<double>((width - whole) * size[kX]) / static_cast<double>(width);
    }
    return static_cast<double>(interval_ * size[kBatch]) * total;
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const bool is_dense = placed[0].strides[kX] == tile.size[kChannel] * lanes_.input_bytes() &&
                          placed.back().strides[kX] == tile.size[kChannel] * lanes_.output_bytes() &&
                          tile.size[kChannel] == in_[kChannel];
    const int64_t end = tile.start[kX] + tile.size[kX];
    for (Box part = tile; part.start[kX] < end; part.start[kX] += part.size[kX]) {
      part.size[kX] = 1;
      const int64_t columns = part_touched(operands[0], part).size[kX];
      if (columns == op_.window[1]) part.size[kX] = std::min(end, end_of_whole_windows()) - part.start[kX];
      PoolRun run = run_of(part.size[kX], tile.size[kChannel], columns, is_dense);
      const int64_t channels = channels_at_once(run);
      run.is_dense = is_dense && channels == run.channels;
      for_each_block(part, {1, part.size[kY], part.size[kX], channels}, [&](const Box& strip) {
        run.channels = strip.size[kChannel];
        const RunPlan plan(lanes_, run);
        Shape block_size = strip.size;
        block_size[kY] = ceil_div(strip.size[kY], ceil_div(strip.size[kY], plan.rows_at_once()));
        for_each_block(strip, block_size,
                       [&](const Box& block) { emit_call(block, run, plan, placed, code); });
      });
    }
  }

 private:
  enum : uint8_t { kBatch, kY, kX, kChannel };

  PoolRun run_of(int64_t positions, int64_t channels, int64_t columns, bool is_dense) const {
    return {positions,    channels, columns, op_.stride, std::min(op_.window[0], in_[kY]),
            has_control_, is_dense};
  }

  int64_t channels_at_once(const PoolRun& run) const {
    return RunPlan::is_flat(run) ? run.channels : std::min(run.channels, lanes_.chunk());
  }

  int64_t end_of_whole_windows() const {
    return (in_[kX] + op_.pad_before[1] - op_.window[1] + op_.stride[1]) / op_.stride[1];
  }

  int64_t divisor(const Box& window, const Box& point) const {
    if (!divides_) return 1;
    if (!op_.counts_padding) return window.size[kY] * window.size[kX];
    int64_t count = 1;
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t end = op_.pad_before[axis] + in_[axis + 1] + op_.pad_after[axis] - op_.overhang[axis];
      count *= std::min(op_.window[axis], end - point.start[axis + 1] * op_.stride[axis]);
    }
    return count;
  }

  void emit_call(const Box& block, const PoolRun& run, const RunPlan& plan, std::span<const Placed> placed,
                 TileCode& code) const {
    const Shape corner = part_touched(operands[0], block).start;
    Shape arguments{placed[0].address_of(corner), placed.back().address_of(block.start)};
    if (plan.packs() && has_control_) arguments.push_back(placed[1].address);
    Shape variant{run.positions, run.channels, run.columns, run.is_dense ? 1 : 0};
    const auto image = [&](int argument, const Placed& operand) {
      const bool is_aligned = arguments[argument] % bytes_ == 0;
      variant.insert(variant.end(), {is_aligned ? 1 : 0, operand.strides[kY], operand.strides[kX]});
      return RunPlan::Image{KernelBuilder::argument(argument, is_aligned), operand.strides[kY],
                            operand.strides[kX]};
    };
    const RunPlan::Image input = image(0, placed[0]);
    const RunPlan::Image output = image(1, placed.back());
    std::vector<RunPlan::Window> windows;
    for (Box point{block.start, Shape(4, 1)}; std::ssize(windows) < block.size[kY]; ++point.start[kY]) {
      const Box window = part_touched(operands[0], point);
      const int64_t first = window.start[kY] - corner[kY];
      windows.push_back({{first, first + window.size[kY]}, divisor(window, point)});
      variant.insert(variant.end(), {first, window.size[kY], windows.back().divisor});
    }
    const auto build = [&](KernelBuilder& builder) {
      plan.write(builder, input, output, windows, KernelBuilder::argument(2, true));
    };
    code.call(variant, build, arguments);
  }

  Pool op_;
  Shape in_;
  bool divides_;
  bool has_control_ = false;
  PoolLanes lanes_;
};

}  // namespace

Kernel make_kernel(const KernelContext& context, const Pool& op) {
  return std::make_unique<PoolKernel>(context, op, context.input(0).shape, context.output().shape,
                                      op.kind != Pool::Kind::kMax);
}

bool reduces_as_pool(graph::Reduce::Kind kind, DataType type, const Shape& around, const Machine& machine) {
  using enum graph::Reduce::Kind;
  const int64_t length = around[kAlong];
  const int64_t window_bytes = length * std::min(byte_size(type, around[kInner]), kBytesOfAFairTile);
  return (kind == kSum || kind == kMean || kind == kMax) && kNarrowMaxima.contains(type) &&
         around[kInner] > 1 && (length >= kLeastLengthForACall || around[kOuter] == 1) &&
         info(type).bits + ceil_log2(length) < 32 &&
         window_bytes * kWindowsThatFillTcm <= machine.tcm_bytes();
}

Kernel make_reducing_pool(const KernelContext& context, graph::Reduce::Kind kind, const Shape& around) {
  const Pool op{kind == graph::Reduce::Kind::kMax ? Pool::Kind::kMax : Pool::Kind::kAverage,
                {around[kAlong], 1}};
  return std::make_unique<PoolKernel>(context, op, Shape{around[kOuter], around[kAlong], 1, around[kInner]},
                                      Shape{around[kOuter], 1, 1, around[kInner]},
                                      kind == graph::Reduce::Kind::kMean);
}

}  // namespace hexlane::kernels

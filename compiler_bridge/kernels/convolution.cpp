// Every convolution runs on the matrix unit, straight from its input. Small groups, such as those of a
// depthwise one, are put side by side in bundles whose weights are zero off the diagonal.

#include <cmath>
#include <map>

#include "compiler_bridge/kernels/kernel.h"
#include "isa/semantics/matrix.h"
#include "isa/support/error.h"

namespace hexlane::kernels {
namespace {

using graph::Convolution;
using graph::Tensor;
using Family = Axis::Family;

enum : uint8_t { kBatch, kY, kX, kBundle, kColumn, kTapY, kTapX, kDepth };
enum : uint8_t { kInput, kWeights, kTable, kResult };

constexpr int64_t kMaxBundleDepth = 256;
constexpr int64_t kDepthGranule = 16;

ColumnRecord make_record(double scale, double bias_in_steps) {
  int exponent = 0;
  std::frexp(scale, &exponent);
  const int shift = std::min(62, 30 - exponent);
  const double bias = std::round(bias_in_steps / scale);
  const double offset = std::round((bias_in_steps - bias * scale) * 256);
  if (shift < 8 || std::abs(bias) >= 0x1p46 || std::abs(offset) > INT16_MAX) {
    refuse("its scales and bias are beyond the output stage: one unit of the sum is {} output steps", scale);
  }
  return {.bias = static_cast<int64_t>(bias),
          .multiplier = static_cast<int32_t>(std::lround(std::ldexp(scale, shift))),
          .shift = static_cast<uint8_t>(shift),
          .offset = static_cast<int16_t>(offset)};
}

Bytes make_column_table(const KernelContext& context) {
  const Tensor weights = context.input(1);
  const double input_scale = context.input(0).encoding().scale;
  const double output_scale = context.output().encoding().scale;
  const std::vector<double> bias = context.parameter(2, weights.shape[3], 0);
  Bytes table;
  for (int64_t column = 0; column < weights.shape[3]; ++column) {
    append_as(table, make_record(input_scale * weights.encoding(column).scale / output_scale,
                                 bias[column] / output_scale));
  }
  return table;
}

Bytes spread_over_diagonal(const Tensor& weights, int64_t groups, int64_t groups_per_bundle) {
  const int64_t depth = weights.shape[2];
  const int64_t columns = weights.shape[3];
  const Bytes& from = weights.contents().bytes();
  Bytes spread(from.size() * groups_per_bundle, static_cast<uint8_t>(weights.encoding().zero_point));
  for (int64_t row = 0; row < std::ssize(from) / columns; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t place = column / (columns / groups) % groups_per_bundle;
      spread[((row / depth * groups_per_bundle + place) * depth + row % depth) * columns + column] =
          from[row * columns + column];
    }
  }
  return spread;
}

class ConvolutionKernel final : public TiledKernel {
 public:
  ConvolutionKernel(const KernelContext& context, const Convolution& op)
      : machine_(context.machine), op_(op) {
    const Tensor input = context.input(0);
    Tensor weights = context.input(1);
    const Tensor output = context.output();
    Shape in = input.shape;
    Shape out = op.infer(context.graph.inputs_of(context.node), output);
    if (weights.shape[0] * weights.shape[1] * op.stride[0] * op.stride[1] == 1 && in[1] == out[1] &&
        in[2] == out[2]) {
      in = {1, 1, in[0] * in[1] * in[2], in[3]};
      out = {1, 1, in[2], out[3]};
    }
    // A filter as wide as the input reads a whole row at once, which is one tap of that depth.
    if (op.groups == 1 && weights.shape[1] == in[2] && op.dilation[1] == 1 &&
        op.pad_before[1] + op.pad_after[1] == 0) {
      in = {in[0], in[1], 1, in[2] * in[3]};
      weights.shape = {weights.shape[0], 1, in[3], out[3]};
    }
    const int64_t side_by_side = std::clamp<int64_t>(
        std::min(machine_.matrix.n * op.groups / out[3], kMaxBundleDepth / weights.shape[2]), 1, op.groups);
    depth_ = side_by_side * weights.shape[2];
    columns_ = side_by_side * out[3] / op.groups;
    outputs_ = out[3];

    worker = Worker::kMatrix;
    axes = {{Family::kRows, out[0]},
            {Family::kRows, out[1]},
            {Family::kRows, out[2]},
            {Family::kColumns, ceil_div(op.groups, side_by_side)},
            {Family::kColumns, columns_, machine_.matrix.n},
            {Family::kReduction, weights.shape[0]},
            {Family::kReduction, weights.shape[1]},
            {Family::kReduction, depth_, side_by_side > 1 ? depth_ : kDepthGranule}};
    const Dimension column{outputs_, {{kBundle, columns_}, {kColumn}}};
    operands = {
        {context.node.inputs[0],
         {{in[0], {{kBatch}}},
          {in[1], {{kY, op.stride[0]}, {kTapY, op.dilation[0]}}, 1, -op.pad_before[0]},
          {in[2], {{kX, op.stride[1]}, {kTapX, op.dilation[1]}}, 1, -op.pad_before[1]},
          {in[3], {{kBundle, depth_}, {kDepth}}}}},
        {side_by_side == 1
             ? context.node.inputs[1]
             : context.add_constant("weights", spread_over_diagonal(weights, op.groups, side_by_side)),
         {{weights.shape[0], {{kTapY}}}, {weights.shape[1], {{kTapX}}}, {depth_, {{kDepth}}}, column}},
        {context.add_constant("columns", make_column_table(context)),
         {column, {kColumnRecordBytes, {}, kColumnRecordBytes}},
         true},
        {context.node.output(), {{out[0], {{kBatch}}}, {out[1], {{kY}}}, {out[2], {{kX}}}, column}, true}};

    layer_registers_ = {.a_type = static_cast<int64_t>(input.type),
                        .a_zero = input.encoding().zero_point,
                        .stride_x = op.stride[1],
                        .stride_y = op.stride[0],
                        .dilation_x = op.dilation[1],
                        .dilation_y = op.dilation[0],
                        .b_type = static_cast<int64_t>(weights.type),
                        .b_zero = weights.encoding().zero_point,
                        .out_type = static_cast<int64_t>(output.type),
                        .out_zero = output.encoding().zero_point,
                        .out_min = static_cast<int64_t>(std::max<double>(op.stage.lowest, INT32_MIN)),
                        .out_max = static_cast<int64_t>(std::min<double>(op.stage.highest, INT32_MAX))};
  }

  std::optional<double> cycles(const Shape& size) const override {
    if (std::max(size[kTapY], size[kTapX]) > kMaxMatrixTaps || size[kDepth] > kMaxMatrixCount)
      return std::nullopt;
    // The accumulators carry a split sum from one tile to the next, so such a tile is a single block.
    if (splits_sum(size) &&
        (size[kBatch] * size[kBundle] > 1 || tiles({size[kY], size[kX], size[kColumn]}) > capacity())) {
      return std::nullopt;
    }
    return static_cast<double>(size[kBatch] * size[kBundle]) * best_block(size).cycles;
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const Block block = best_block(tile.size);
    Shape step = tile.size;
    step[kBatch] = step[kBundle] = 1;
    step[kY] = block.y;
    step[kX] = block.x;
    step[kColumn] = block.columns;
    Shape counts(step.size());
    std::ranges::transform(tile.size, step, counts.begin(), ceil_div);
    Box part = tile;
    Shape index(step.size());
    for (bool more = true; more; more = next_index(index, counts)) {
      for (size_t axis = 0; axis < step.size(); ++axis) {
        part.start[axis] = tile.start[axis] + index[axis] * step[axis];
        part.size[axis] = std::min(step[axis], tile.size[axis] - index[axis] * step[axis]);
      }
      emit_block(part, placed, code);
    }
  }

 private:
  // What one pair of mx.mac and mx.store covers.
  struct Block {
    int64_t y;
    int64_t x;
    int64_t columns;
    double cycles = HUGE_VAL;  // Of a whole tile, for one image and bundle.
  };

  int64_t capacity() const { return machine_.matrix.accumulator_tiles; }

  int64_t tiles(const Block& block) const {
    return ceil_div(block.y * block.x, machine_.matrix.m) * ceil_div(block.columns, machine_.matrix.n);
  }

  bool splits_sum(const Shape& size) const {
    return size[kTapY] < axes[kTapY].extent || size[kTapX] < axes[kTapX].extent || size[kDepth] < depth_;
  }

  // The slowest of the array, the feed and the output stage.
  double block_cycles(const Block& block, const Shape& size) const {
    const int64_t line = machine_.tcm.bank_bytes;
    const int64_t rows = block.y * block.x;
    const int64_t taps = size[kTapY] * size[kTapX];
    const int64_t array = taps * tiles(block) * ceil_div(size[kDepth], machine_.matrix.k);
    const int64_t lines = rows * ceil_div(size[kDepth], line) + size[kDepth] * ceil_div(block.columns, line);
    const int64_t feed = taps * ceil_div(lines, machine_.feed_ports()) + 4;
    const int64_t drain = splits_sum(size) ? 0 : ceil_div(rows * block.columns, machine_.matrix.output_lanes);
    // Among equals, the one that leaves the banks to others.
    return static_cast<double>(std::max({array, feed, drain})) + static_cast<double>(feed) / 16;
  }

  double tile_cycles(const Block& block, const Shape& size) const {
    using Piece = std::pair<int64_t, int64_t>;  // A size, and how many have it.
    const auto pieces = [](int64_t extent, int64_t step) {
      return std::array{Piece{step, extent / step}, Piece{extent % step, 1}};
    };
    double sum = 0;
    for (const auto& [y, along_y] : pieces(size[kY], block.y)) {
      for (const auto& [x, along_x] : pieces(size[kX], block.x)) {
        for (const auto& [columns, across] : pieces(size[kColumn], block.columns)) {
          if (y * x * columns > 0)
            sum += static_cast<double>(along_y * along_x * across) * block_cycles({y, x, columns}, size);
        }
      }
    }
    return sum;
  }

  Block best_block(const Shape& size) const {
    if (splits_sum(size)) {
      const Block whole{size[kY], size[kX], size[kColumn]};
      return {whole.y, whole.x, whole.columns, block_cycles(whole, size)};
    }
    Block& best = best_blocks_[{size[kY], size[kX], size[kColumn]}];
    if (best.cycles != HUGE_VAL) return best;
    for (int64_t across = 1; across <= std::min(capacity(), ceil_div(size[kColumn], machine_.matrix.n));
         ++across) {
      const int64_t rows = capacity() / across * machine_.matrix.m;
      for (int64_t width = std::min(size[kX], rows); width > 0;
           width = size[kY] > 1 ? std::bit_floor<uint64_t>(width - 1) : 0) {
        Block block{std::min(size[kY], rows / width), width,
                    std::min(size[kColumn], across * machine_.matrix.n)};
        block.cycles = tile_cycles(block, size);
        if (block.cycles < best.cycles) best = block;
      }
    }
    return best;
  }

  void emit_block(const Box& block, std::span<const Placed> placed, TileCode& code) const {
    const Shape& at = block.start;
    const int64_t column = at[kBundle] * columns_ + at[kColumn];
    const Box input = part_touched(operands[kInput], block);
    MatrixRegisters registers = layer_registers_;
    registers.rows = block.size[kX];
    registers.rows_y = block.size[kY];
    registers.columns = std::min(block.size[kColumn], outputs_ - column);
    registers.depth = input.size[3];
    registers.taps_x = block.size[kTapX];
    registers.taps_y = block.size[kTapY];
    registers.origin_x =
        at[kX] * op_.stride[1] + at[kTapX] * op_.dilation[1] - op_.pad_before[1] - input.start[2];
    registers.origin_y =
        at[kY] * op_.stride[0] + at[kTapY] * op_.dilation[0] - op_.pad_before[0] - input.start[1];
    registers.a_width = input.size[2];
    registers.a_height = input.size[1];
    registers.a_pitch = placed[kInput].strides[2];
    registers.a_pitch_y = placed[kInput].strides[1];
    registers.b_pitch = placed[kWeights].strides[2];
    registers.b_tap_pitch = placed[kWeights].strides[1];
    registers.out_pitch = placed[kResult].strides[2];
    registers.out_pitch_y = placed[kResult].strides[1];
    code.multiply(registers, input.is_empty() ? 0 : placed[kInput].address_of(input.start),
                  placed[kWeights].address_of({at[kTapY], at[kTapX], at[kDepth], column}));
    if (ends_reduction(block)) {
      code.store(placed[kResult].address_of({at[kBatch], at[kY], at[kX], column}),
                 placed[kTable].address_of({column, 0}));
    }
  }

  const Machine& machine_;
  Convolution op_;
  int64_t depth_ = 0;  // These two are of one bundle.
  int64_t columns_ = 0;
  int64_t outputs_ = 0;
  MatrixRegisters layer_registers_;
  mutable std::map<std::array<int64_t, 3>, Block> best_blocks_;
};

}  // namespace

Kernel make_kernel(const KernelContext& context, const Convolution& op) {
  return std::make_unique<ConvolutionKernel>(context, op);
}

}  // namespace hexlane::kernels

// Products on the matrix unit, straight from their input. Small groups, such as those of a depthwise
// convolution, are put side by side in bundles whose weights are zero off the diagonal.

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler_bridge/kernels/products/output_stage.h"
#include "compiler_bridge/kernels/products/weights.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kMaxBundleBytes = 256;
constexpr int64_t kDepthGranule = 16;

class MatrixProduct final : public ProductKernel {
 public:
  MatrixProduct(const KernelContext& context, const Product& product, graph::TensorId weights,
                const ProductLayout& layout)
      : ProductKernel(context, product, weights, layout), machine_(context.machine) {
    worker = Worker::kMatrix;
    registers_ = {.a_type = static_cast<int64_t>(context.input(0).type),
                  .a_zero = context.input(0).encoding().zero_point,
                  .stride_x = product.op.stride[1],
                  .stride_y = product.op.stride[0],
                  .dilation_x = product.op.dilation[1],
                  .dilation_y = product.op.dilation[0],
                  .b_type = static_cast<int64_t>(context.graph.tensors[weights].type),
                  .b_zero = context.input(1).encoding().zero_point,
                  .b_transposed = product.transposes_weights ? 1 : 0,
                  .block_depth = layout.block_depth <= kMaxMatrixCount ? layout.block_depth : 0};
    set_output_registers(product.op.stage, context.output().format(), registers_);
    passes_ = registers_.passes(machine_);

    std::vector<double> units{1};
    if (auto scales = make_block_scales(context, product)) {
      scales_ = add_operand(scales->plane, byte_size(scales->type), true);
      registers_.scales_type = static_cast<int64_t>(scales->type);
      units = std::move(scales->units);
    }
    if (const auto zeros = make_zero_points(context, registers_.b())) {
      const bool is_for_blocks = context.graph.tensors[*zeros].elements() > product.outputs;
      zeros_ = add_operand(*zeros, byte_size(registers_.b()), is_for_blocks);
    }
    table_ = add_operand(context.add_constant("columns", make_column_table(context, product, units)),
                         kColumnRecordBytes, false);
    operands[table_].only_at_end = operands.back().only_at_end = true;
  }

  std::optional<double> cycles(const Shape& tile_size) const override {
    const auto size = own(tile_size);
    if (std::max(size[kTapY], size[kTapX]) > kMaxMatrixTaps || size[kBlock] * size[kDepth] > kMaxMatrixCount)
      return std::nullopt;
    // The accumulators carry a split sum from one tile to the next, so such a tile is a single block.
    if (splits_sum(tile_size) &&
        (separate_products(tile_size) > 1 || tiles({size[kY], size[kX], size[kColumn]}) > capacity())) {
      return std::nullopt;
    }
    return static_cast<double>(separate_products(tile_size)) * best_block(tile_size).cycles;
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const Block block = best_block(tile.size);
    for_each_part(tile, {block.y, block.x}, block.columns,
                  [&](const Box& part) { emit_block(part, placed, code); });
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

  int64_t lines(DataType type, int64_t elements) const {
    return ceil_div(byte_size(type, elements), machine_.tcm.bank_bytes);
  }

  // The slowest of the array, the feed and the output stage.
  double block_cycles(const Block& block, const Shape& tile_size) const {
    const auto size = own(tile_size);
    const int64_t rows = block.y * block.x;
    const int64_t taps = size[kTapY] * size[kTapX];
    const int64_t depth = size[kBlock] * size[kDepth];
    const int64_t array =
        taps * tiles(block) * size[kBlock] * ceil_div(size[kDepth], machine_.matrix.k) * passes_;
    const int64_t chunks = lines(registers_.a(), depth);
    const int64_t b_lines =
        registers_.b_transposed != 0 ? block.columns * chunks : depth * lines(registers_.b(), block.columns);
    const int64_t scale_lines = scales_ ? size[kBlock] * lines(registers_.scale(), block.columns) : 0;
    const int64_t feed = taps * ceil_div(rows * chunks + b_lines + scale_lines, machine_.feed_ports()) + 4;
    const int64_t drain =
        splits_sum(tile_size) ? 0 : ceil_div(rows * block.columns, machine_.matrix.output_lanes);
    // Among equals, the one that leaves the banks to others.
    return static_cast<double>(std::max({array, feed, drain})) + static_cast<double>(feed) / 16;
  }

  double tile_cycles(const Block& block, const Shape& tile_size) const {
    using Piece = std::pair<int64_t, int64_t>;  // A size, and how many have it.
    const auto pieces = [&](size_t axis, int64_t step) {
      const int64_t extent = own(tile_size)[axis];
      return std::array{Piece{step, extent / step}, Piece{extent % step, 1}};
    };
    double sum = 0;
    for (const auto& [y, along_y] : pieces(kY, block.y)) {
      for (const auto& [x, along_x] : pieces(kX, block.x)) {
        for (const auto& [columns, across] : pieces(kColumn, block.columns)) {
          if (y * x * columns > 0)
            sum += static_cast<double>(along_y * along_x * across) * block_cycles({y, x, columns}, tile_size);
        }
      }
    }
    return sum;
  }

  Block best_block(const Shape& tile_size) const {
    const auto size = own(tile_size);
    if (splits_sum(tile_size)) {
      const Block whole{size[kY], size[kX], size[kColumn]};
      return {whole.y, whole.x, whole.columns, block_cycles(whole, tile_size)};
    }
    Block& best = best_blocks_[{size[kY], size[kX], size[kColumn]}];
    if (best.cycles != HUGE_VAL) return best;
    const int64_t granule = own(axes)[kColumn].granule;
    for (int64_t columns = granule; columns < size[kColumn] + granule; columns += granule) {
      const int64_t rows = capacity() / ceil_div(columns, machine_.matrix.n) * machine_.matrix.m;
      if (rows == 0) break;
      for (int64_t width = std::min(size[kX], rows); width > 0;
           width = size[kY] > 1 ? std::bit_floor<uint64_t>(width - 1) : 0) {
        Block block{std::min(size[kY], rows / width), width, std::min(size[kColumn], columns)};
        block.cycles = tile_cycles(block, tile_size);
        if (block.cycles < best.cycles) best = block;
      }
    }
    return best;
  }

  void emit_block(const Box& block, std::span<const Placed> placed, TileCode& code) const {
    const auto pitch = [&](size_t operand, int from_end) { return placed[operand].strides.end()[-from_end]; };
    const size_t result = operands.size() - 1;
    const Box input = part_touched(operands[kInput], block);
    const Box output = part_touched(operands[result], block);
    MatrixRegisters registers = registers_;
    registers.rows = own(block.size)[kX];
    registers.rows_y = own(block.size)[kY];
    registers.columns = output.size.back();
    registers.depth = input.size.back();
    registers.taps_x = own(block.size)[kTapX];
    registers.taps_y = own(block.size)[kTapY];
    registers.origin_x = origin(block, 1) - input.start.end()[-2];
    registers.origin_y = origin(block, 0) - input.start.end()[-3];
    registers.a_width = input.size.end()[-2];
    registers.a_height = input.size.end()[-3];
    registers.a_pitch = pitch(kInput, 2);
    registers.a_pitch_y = pitch(kInput, 3);
    registers.b_pitch = pitch(kWeights, 2);
    registers.b_tap_pitch = pitch(kWeights, 3);
    registers.out_pitch = pitch(result, 2);
    registers.out_pitch_y = pitch(result, 3);
    if (scales_) {
      registers.scales = address_of(*scales_, block, placed);
      registers.scales_pitch = pitch(*scales_, 2);
    }
    if (zeros_) {
      registers.zeros = address_of(*zeros_, block, placed);
      registers.zeros_pitch = operands[*zeros_].dimensions[0].extent > 1 ? pitch(*zeros_, 2) : 0;
    }
    // The last block of the depth may end before a tile that cuts it begins.
    if (registers.depth > 0)
      code.multiply(registers, address_of(kInput, block, placed), address_of(kWeights, block, placed));
    if (ends_reduction(block))
      code.store(placed[result].address_of(output.start), address_of(table_, block, placed));
  }

  const Machine& machine_;
  MatrixRegisters registers_;  // Those that are the same throughout.
  int64_t passes_ = 1;
  std::optional<size_t> scales_;  // These three number operands.
  std::optional<size_t> zeros_;
  size_t table_ = 0;
  mutable std::map<std::array<int64_t, 3>, Block> best_blocks_;
};

}  // namespace

Kernel make_matrix_product(const KernelContext& context, const Product& product) {
  const graph::Tensor weights = context.input(1);
  const int64_t n = context.machine.matrix.n;
  const int64_t groups = product.op.groups;
  ProductLayout layout{.block_depth = weights.blocks ? std::min(weights.blocks->size, product.depth) : 0};
  if (weights.is_constant) {
    const int64_t most = kMaxBundleBytes / (product.depth * byte_size(weights.type));
    layout.side_by_side = std::clamp<int64_t>(std::min(n * groups / product.outputs, most), 1, groups);
  }
  layout.depth_granule = layout.side_by_side > 1 ? layout.side_by_side * product.depth : kDepthGranule;
  const graph::TensorId laid_out = lay_out_weights(context, product, layout.side_by_side);
  const bool has_pairs = context.graph.tensors[laid_out].type == DataType::kI4;
  layout.column_granule = has_pairs ? std::max<int64_t>(2, n - n % 2) : n;
  return std::make_unique<MatrixProduct>(context, product, laid_out, layout);
}

}  // namespace hexlane::kernels

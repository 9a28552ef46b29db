// A transpose that moves the last axis is a product with an identity matrix, whose second operand the
// matrix unit reads transposed. That operand is bytes, so for 16-bit elements the identity has a 1 and a 256.

#include <algorithm>

#include "compiler_bridge/kernels/moves/move_kernels.h"

namespace hexlane::kernels {
namespace {

// The work's axes are the input's, with the one that ends up last moved to the end.
class MatrixTranspose final : public TiledKernel {
 public:
  MatrixTranspose(const KernelContext& context, const Move& move, int64_t bytes)
      : machine_(context.machine), bytes_(bytes), side_(std::min<int64_t>(machine_.matrix.m, 64)) {
    while (side_ > 1 && 2 * side_ * side_ * bytes * bytes > room_for_a_move(machine_)) side_ /= 2;
    const size_t rank = move.axes.size() - (bytes > 1 ? 1 : 0);
    across_ = move.axes[rank - 1].from;
    worker = Worker::kMatrix;
    axes.resize(rank);
    Operand input{.tensor = move.inputs[0], .element_bytes = bytes, .takes_pitch = true};
    for (size_t axis = 0; axis < rank; ++axis) {
      const size_t place = axis == across_ ? rank - 1 : axis - (axis > across_ ? 1 : 0);
      axes[place] = {axis == across_ ? Axis::Family::kColumns : Axis::Family::kRows, move.shapes[0][axis]};
      input.dimensions.push_back({move.shapes[0][axis], {{place}}});
    }
    Operand result{.tensor = context.node.output(), .element_bytes = bytes, .takes_pitch = true};
    for (size_t axis = 0; axis < rank; ++axis) {
      result.dimensions.push_back(input.dimensions[move.axes[axis].from]);
      if (move.axes[axis].from == rank - 1) down_ = axis;
    }
    const int64_t size = side_ * identity_pitch();
    operands = {{0, {{size, {}, size}}}, input, result};
  }

  void add_identity(const KernelContext& context) {
    Bytes identity(side_ * identity_pitch());
    for (int64_t byte = 0; byte < side_ * bytes_; ++byte)
      identity[byte / bytes_ * identity_pitch() + byte * bytes_ + byte % bytes_] = 1;
    operands[kIdentity].tensor = context.add_constant("identity", identity);
  }

  std::optional<double> cycles(const Shape& size) const override {
    const Shape counts = block_counts(size);
    const int64_t lines = std::min(size.back(), width()) + side_;
    return static_cast<double>(element_count(counts) * (ceil_div(lines, machine_.feed_ports()) + side_));
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const size_t last = axes.size() - 1;
    const auto type = static_cast<int64_t>(bytes_ == 1 ? DataType::kU8 : DataType::kU16);
    Shape block_size(axes.size(), 1);
    block_size[last - 1] = side_;
    block_size[last] = width();
    for_each_block(tile, block_size, [&](const Box& block) {
      code.multiply({.rows = block.size[last - 1],
                     .columns = block.size[last],
                     .depth = block.size[last - 1] * bytes_,
                     .a_type = type,
                     .a_pitch = identity_pitch(),
                     .b_pitch = placed[kInput].strides[across_],
                     .b_transposed = 1,
                     .out_type = type,
                     .out_pitch = placed[kResult].strides[down_]},
                    placed[kIdentity].address,
                    placed[kInput].address_of(part_touched(operands[kInput], block).start));
      code.store(placed[kResult].address_of(part_touched(operands[kResult], block).start), std::nullopt);
    });
  }

 private:
  enum : uint8_t { kIdentity, kInput, kResult };

  int64_t width() const { return machine_.matrix.accumulator_tiles * machine_.matrix.n; }
  int64_t identity_pitch() const { return side_ * bytes_ * bytes_; }

  Shape block_counts(Shape size) const {
    size[size.size() - 2] = ceil_div(size[size.size() - 2], side_);
    size.back() = ceil_div(size.back(), width());
    return size;
  }

  const Machine& machine_;
  int64_t bytes_;
  int64_t side_;
  size_t across_ = 0;  // The input's axis that ends up last.
  size_t down_ = 0;    // Where the input's last axis ends up.
};

}  // namespace

std::optional<Offer> offer_matrix_transpose(const KernelContext& context, const Move& move) {
  const bool keeps_last = move.axes.back().from + 1 == move.axes.size();
  const int64_t bytes = keeps_last ? move.axes.back().extent() : 1;
  const bool moves_nothing = std::ranges::is_sorted(move.axes, {}, &MoveAxis::from);
  if (!graph::is_any_of<graph::Transpose>(context.node.op) || moves_nothing || bytes > 2) return std::nullopt;
  const MatrixTranspose trial(context, move, bytes);
  return Offer{context.costs.of(trial).work_cycles(), [context, trial] {
                 auto kernel = std::make_unique<MatrixTranspose>(trial);
                 kernel->add_identity(context);
                 return kernel;
               }};
}

}  // namespace hexlane::kernels

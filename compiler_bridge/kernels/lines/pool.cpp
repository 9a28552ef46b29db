// Channels lie along the lanes. A subroutine does one chunk of channels for a run of positions whose
// windows have the same part inside the input, so it never meets the padding.

#include <cmath>

#include "compiler_bridge/kernels/lanes/folding.h"
#include "compiler_bridge/kernels/lanes/lane_access.h"
#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/lanes/word_functions.h"

namespace hexlane::kernels {
namespace {

using graph::Pool;

class PoolKernel final : public VectorKernel {
 public:
  PoolKernel(const KernelContext& context, const Pool& op)
      : VectorKernel(context), op_(op), input_(context.input(0)), output_(context.output()) {
    const Shape& in = input_.shape;
    const Shape& out = output_.shape;
    axes = {{Axis::Family::kRows, out[0]},
            {Axis::Family::kRows, out[1]},
            {Axis::Family::kRows, out[2]},
            {Axis::Family::kColumns, out[3], kColumnGranule}};
    operands = {{context.node.inputs[0],
                 {{in[0], {{kBatch}}},
                  {in[1], {{kY, op.stride[0]}}, op.window[0], -op.pad_before[0]},
                  {in[2], {{kX, op.stride[1]}}, op.window[1], -op.pad_before[1]},
                  {in[3], {{kChannel}}}}},
                {context.node.output(),
                 {{out[0], {{kBatch}}}, {out[1], {{kY}}}, {out[2], {{kX}}}, {out[3], {{kChannel}}}}}};
    operands[0].element_bytes = byte_size(input_.type);
    operands[1].element_bytes = byte_size(output_.type);
    operands[0].takes_pitch = operands[1].takes_pitch = true;
    layout_ = WordLayout::of(std::array{input_.type, output_.type}, bytes_);
  }

  std::optional<double> cycles(const Shape& size) const override {
    const int64_t taps = op_.window[0] * op_.window[1];
    const int64_t parts = ceil_div(std::min(size[kChannel], layout_.chunk), layout_.lanes);
    const int64_t packets = stays_narrow() ? taps + 2 : parts * (taps + 4);
    const int64_t calls = size[kBatch] * size[kY] * ceil_div(size[kChannel], layout_.chunk);
    return static_cast<double>(interval_ * calls) * (static_cast<double>(size[kX] * packets) + kCallPackets);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const int64_t end = tile.start[kX] + tile.size[kX];
    for_each_block(tile, {1, 1, tile.size[kX], layout_.chunk}, [&](Box point) {
      point.size[kX] = 1;
      while (point.start[kX] < end) {
        const Box window = part_touched(operands[0], point);
        const int64_t last_whole = (input_.shape[2] + op_.pad_before[1] - op_.window[1]) / op_.stride[1];
        const int64_t positions =
            window.size[2] == op_.window[1] ? std::min(end, last_whole + 1) - point.start[kX] : 1;
        emit_run(window, point, positions, placed, code);
        point.start[kX] += positions;
      }
    });
  }

 private:
  enum : uint8_t { kBatch, kY, kX, kChannel };

  using Walk = KernelBuilder::Walk;

  using Taps = std::array<Repeat, 2>;

  bool stays_narrow() const {
    return op_.kind == Pool::Kind::kMax && input_.format() == output_.format() &&
           kNarrowMaxima.contains(input_.type);
  }

  int64_t divisor(const Box& window, const Box& point) const {
    if (!op_.counts_padding) return window.size[1] * window.size[2];
    int64_t count = 1;
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t end =
          op_.pad_before[axis] + input_.shape[axis + 1] + op_.pad_after[axis] - op_.overhang[axis];
      count *= std::min(op_.window[axis], end - point.start[axis + 1] * op_.stride[axis]);
    }
    return count;
  }

  void emit_run(const Box& window, const Box& point, int64_t positions, std::span<const Placed> placed,
                TileCode& code) const {
    const Shape arguments{placed[0].address_of(window.start), placed[1].address_of(point.start)};
    const std::vector<Walk> along{
        {KernelBuilder::argument(0, arguments[0] % bytes_ == 0), op_.stride[1] * placed[0].strides[2]},
        {KernelBuilder::argument(1, arguments[1] % bytes_ == 0), placed[1].strides[2]}};
    Taps taps{{{window.size[1], placed[0].strides[1]}, {window.size[2], placed[0].strides[2]}}};
    const WordLayout layout = layout_.cut_to(point.size[kChannel]);
    const int64_t count = divisor(window, point);
    const Shape variant{positions,
                        layout.chunk,
                        count,
                        taps[0].count,
                        taps[0].stride,
                        taps[1].count,
                        taps[1].stride,
                        along[1].step,
                        along[0].start.base_is_aligned ? 1 : 0,
                        along[1].start.base_is_aligned ? 1 : 0};
    // There is one hardware loop left for the window, and its longer side gets it.
    if (taps[0].count < taps[1].count) std::swap(taps[0], taps[1]);
    const auto build = [&](KernelBuilder& builder) {
      builder.repeat(positions, 1, along, [&](std::span<const Address> at) {
        if (stays_narrow()) {
          select_greatest(builder, kNarrowMaxima.at(input_.type), at, taps,
                          byte_size(input_.type, layout.chunk));
        } else {
          pool_in_words(builder, at, taps, layout, count);
        }
      });
    };
    code.call(variant, build, arguments);
  }

  static void for_each_tap(KernelBuilder& builder, Address corner, const Taps& taps,
                           const std::function<void(Address)>& take) {
    builder.repeat(taps[0].count, taps[1].count > 3 ? 1 : 2, {{corner, taps[0].stride}},
                   [&](std::span<const Address> line) {
                     for (int64_t tap = 0; tap < taps[1].count; ++tap) take(line[0] + tap * taps[1].stride);
                   });
  }

  void select_greatest(KernelBuilder& builder, Op op, std::span<const Address> at, const Taps& taps,
                       int64_t bytes) const {
    const Vector greatest =
        builder.splat(info(input_.type).bits == 8 ? Op::kVsplatB : Op::kVsplatH, least_stored(input_.type));
    for_each_tap(builder, at[0], taps,
                 [&](Address tap) { builder.emit(op, {greatest, greatest, builder.load(tap, bytes)}); });
    builder.store(at[1], greatest, bytes);
  }

  void pool_in_words(KernelBuilder& builder, std::span<const Address> at, const Taps& taps,
                     const WordLayout& layout, int64_t count) const {
    const graph::Format from = input_.format();
    const bool selects = op_.kind == Pool::Kind::kMax;
    const int64_t inside = taps[0].count * taps[1].count;
    const bool sum_fits = op_.is_exact_average() || info(from.type).bits + ceil_log2(inside) < 32;
    const Folding folding{selects ? graph::Reduce::Kind::kMax : graph::Reduce::Kind::kSum,
                          from.is_float() || (!selects && !sum_fits)};
    Parts totals(layout.parts());
    for (Vector& total : totals) total = builder.splat(Op::kVsplatW, folding.identity());
    for_each_tap(builder, at[0], taps, [&](Address tap) {
      const Parts parts = load_words(builder, tap, from.type, layout);
      for (size_t part = 0; part < parts.size(); ++part) {
        const Words x{&builder, parts[part]};
        builder.assign(
            totals[part],
            folding({&builder, totals[part]}, folding.is_float ? in_steps(x, from).bits() : x).lanes);
      }
    });
    builder.side_by_side(totals.size(), [&](size_t part) {
      totals[part] =
          finish({&builder, totals[part]}, folding.is_float, selects ? 1 : inside, selects ? 1 : count).lanes;
    });
    store_words(builder, at[1], output_.type, layout, totals);
  }

  // An integer total has the zero point in it once for each of its `terms`.
  Words finish(Words total, bool is_float, int64_t terms, int64_t count) const {
    const graph::Format from = input_.format();
    if (op_.kind == Pool::Kind::kStoredAverage) {
      const Words size = divide_by_constant(abs(total) + count / 2, count);
      return select(is_below(total, 0), -size, size);
    }
    if (op_.kind == Pool::Kind::kCentredAverage) {
      const int64_t bits = ceil_log2(count);
      const graph::Rescale reciprocal{{static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count)},
                                      {static_cast<int32_t>(30 + bits)}};
      const double reach = std::ldexp(static_cast<double>(terms), info(from.type).bits);
      return rescale(total - terms * from.zero_point(), reach, reciprocal, std::nullopt) +
             output_.format().zero_point();
    }
    if (from.is_plain() && output_.format().is_plain()) return wrap_to(total, output_.type);
    const Floats steps =
        is_float ? Floats::from_bits(total) : Floats::from(total - terms * from.zero_point());
    return from_real(steps, output_.format(), from.scale() / static_cast<double>(count));
  }

  Pool op_;
  graph::Tensor input_;
  graph::Tensor output_;
  WordLayout layout_;
};

}  // namespace

Kernel make_kernel(const KernelContext& context, const Pool& op) {
  return std::make_unique<PoolKernel>(context, op);
}

}  // namespace hexlane::kernels

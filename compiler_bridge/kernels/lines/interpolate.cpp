// The axes after the one that is resized lie along the lanes. A call does one position of the result, and
// is given the address of each of its taps.

#include "compiler_bridge/kernels/lanes/lane_access.h"
#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/lanes/word_functions.h"

namespace hexlane::kernels {
namespace {

// The taps of position p lie in a window that moves through the input at an even pace.
Dimension window_of_taps(const graph::Interpolate& op, int64_t extent) {
  const int64_t positions = std::ssize(op.sources) / op.taps;
  const int64_t span = std::max<int64_t>(0, op.sources[(positions - 1) * op.taps] - op.sources[0]);
  const Dimension::Term pace{kAlong, span, std::max<int64_t>(1, positions - 1)};
  Shape offsets(op.sources.size());
  for (int64_t at = 0; at < std::ssize(offsets); ++at) offsets[at] = op.sources[at] - pace.at(at / op.taps);
  const auto [least, most] = std::ranges::minmax(offsets);
  return {extent, {pace}, most - least + 1, least};
}

class InterpolateKernel final : public VectorKernel {
 public:
  InterpolateKernel(const KernelContext& context, const graph::Interpolate& op)
      : VectorKernel(context),
        op_(op),
        from_(context.input(0).format()),
        to_(context.output().format()),
        layout_(WordLayout::of(std::array{from_.type, to_.type}, bytes_)),
        has_narrow_weights_(std::ranges::min(op.weights) >= 0 && std::ranges::max(op.weights) <= UINT16_MAX) {
    const Shape in = graph::around_axes(context.input(0).shape, op.axis, op.axis + 1);
    const int64_t positions = std::ssize(op.sources) / op.taps;
    axes = {{Axis::Family::kRows, in[kOuter]},
            {.family = Axis::Family::kRows, .extent = positions, .is_uniform = false},
            {Axis::Family::kColumns, in[kInner], kColumnGranule}};
    const Dimension outer{in[kOuter], {{kOuter}}};
    const Dimension along{positions, {{kAlong}}};
    const Dimension inner{in[kInner], {{kInner}}};
    const graph::TensorId weights = add_array(context, "weights", weight_type(), op.weights);
    operands = {{.tensor = context.node.inputs[0],
                 .dimensions = {outer, window_of_taps(op, in[kAlong]), inner},
                 .element_bytes = byte_size(from_.type)},
                {.tensor = weights,
                 .dimensions = {along, {op.taps, {}, op.taps}},
                 .element_bytes = byte_size(weight_type())},
                {.tensor = context.node.output(),
                 .dimensions = {outer, along, inner},
                 .element_bytes = byte_size(to_.type)}};
  }

  std::optional<double> cycles(const Shape& size) const override {
    const int64_t vectors = size[kOuter] * ceil_div(size[kInner], layout_.lanes);
    return static_cast<double>(interval_ * size[kAlong] * (vectors * (2 + 3 * op_.taps) + kCallPackets));
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    for (int64_t position = tile.start[kAlong]; position < tile.start[kAlong] + tile.size[kAlong];
         ++position) {
      Shape arguments{placed[kWeights].address_of({position, 0}),
                      placed[kResult].address_of({tile.start[kOuter], position, tile.start[kInner]})};
      for (const int64_t source : std::span(op_.sources).subspan(position * op_.taps, op_.taps))
        arguments.push_back(placed[kInput].address_of({tile.start[kOuter], source, tile.start[kInner]}));
      const bool is_aligned = std::ranges::all_of(std::span(arguments).subspan(1),
                                                  [&](int64_t address) { return address % bytes_ == 0; });
      const Shape steps{placed[kInput].strides[kOuter], placed[kResult].strides[kOuter]};
      code.call(
          {tile.size[kOuter], tile.size[kInner], steps[0], steps[1], is_aligned ? 1 : 0},
          [&](KernelBuilder& builder) { build(builder, tile.size, steps, is_aligned); }, arguments);
    }
  }

 private:
  enum : uint8_t { kInput, kWeights, kResult };

  using Walks = std::vector<KernelBuilder::Walk>;

  bool is_exact() const { return from_.is_plain() && to_.is_plain(); }
  DataType weight_type() const { return is_exact() ? DataType::kI32 : DataType::kF32; }

  void build(KernelBuilder& builder, const Shape& size, const Shape& outer_steps, bool is_aligned) const {
    Parts weights(op_.taps);
    Walks rows{{KernelBuilder::argument(1, is_aligned), outer_steps[1]}};
    for (int tap = 0; tap < op_.taps; ++tap) {
      weights[tap] = splat_stored(builder, KernelBuilder::argument(0, false) + byte_size(weight_type(), tap),
                                  weight_type());
      rows.push_back({KernelBuilder::argument(2 + tap, is_aligned), outer_steps[0]});
    }
    builder.repeat(size[kOuter], size[kInner] <= layout_.lanes ? 4 : 1, rows,
                   [&](std::span<const Address> row) {
                     Walks chunks(row.size());
                     for (size_t at = 0; at < row.size(); ++at)
                       chunks[at] = {row[at], byte_size((at == 0 ? to_ : from_).type, layout_.chunk)};
                     builder.repeat_in_chunks(size[kInner], layout_.chunk, 1, chunks,
                                              [&](std::span<const Address> at, int64_t count) {
                                                blend(builder, at, weights, layout_.cut_to(count));
                                              });
                   });
  }

  void blend(KernelBuilder& builder, std::span<const Address> at, const Parts& weights,
             const WordLayout& layout) const {
    Parts sums(layout.parts());
    for (size_t tap = 0; tap < weights.size(); ++tap) {
      const Parts parts = load_words(builder, at[1 + tap], from_.type, layout);
      builder.side_by_side(parts.size(), [&](size_t part) {
        const Words x{&builder, parts[part]};
        if (is_exact()) {
          const Words weight{&builder, weights[tap]};
          const Words product = has_narrow_weights_ ? x.with(Op::kVmpyieW, weight) : x * weight;
          sums[part] = (tap == 0 ? product : product + Words{&builder, sums[part]}).lanes;
        } else {
          const Floats weight{&builder, weights[tap]};
          sums[part] = (tap == 0 ? in_steps(x, from_) * weight
                                 : multiply_add(in_steps(x, from_), weight, {&builder, sums[part]}))
                           .lanes;
        }
      });
    }
    builder.side_by_side(sums.size(), [&](size_t part) {
      sums[part] = (is_exact() ? wrap_to({&builder, sums[part]}, to_.type)
                               : from_real({&builder, sums[part]}, to_, from_.scale()))
                       .lanes;
    });
    store_words(builder, at[0], to_.type, layout, sums);
  }

  graph::Interpolate op_;
  graph::Format from_;
  graph::Format to_;
  WordLayout layout_;
  bool has_narrow_weights_;
};

}  // namespace

Kernel make_kernel(const KernelContext& context, const graph::Interpolate& op) {
  return std::make_unique<InterpolateKernel>(context, op);
}

}  // namespace hexlane::kernels

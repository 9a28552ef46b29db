// Products of fp32, on the vector lanes, with the outputs along them. A subroutine does a few vectors of
// outputs for a run of positions whose taps have the same part inside the input, so it never meets the
// padding. Between calls, and between the tiles of a split sum, the sums so far wait in the result.

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/products/product.h"
#include "isa/support/error.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kMostVectors = 8;
constexpr int64_t kMostTapsInCall = 9;   // They are written out, so this bounds the code.
constexpr int64_t kProductsInLoop = 32;  // Enough to hide the wait for the first.
constexpr int64_t kFloatDepthGranule = 16;

// One subroutine, with the arguments x, weights, first sums and result. Pitches are in bytes.
struct Run {
  int64_t positions;
  int64_t columns;
  int64_t depth;
  Product::Pair taps;
  Product::Pair x_tap_pitch;
  Product::Pair weights_tap_pitch;
  int64_t x_pitch;
  int64_t weights_pitch;
  int64_t first_pitch;
  int64_t result_pitch;
  int64_t clamps;
  std::array<int64_t, 4> is_aligned;

  Shape variant() const {
    const auto words = std::bit_cast<std::array<int64_t, sizeof(Run) / sizeof(int64_t)>>(*this);
    return {words.begin(), words.end()};
  }
};

class RunWriter {
 public:
  RunWriter(KernelBuilder& builder, const Run& run, bool is_depthwise)
      : builder_(builder), run_(run), is_depthwise_(is_depthwise) {}

  void write(const graph::OutputStage& stage) {
    clamp(Op::kVmaxSf, stage.lowest, -graph::kInfinity);
    clamp(Op::kVminSf, stage.highest, graph::kInfinity);
    const auto argument = [&](int index) {
      return KernelBuilder::argument(index, run_.is_aligned.at(index) != 0);
    };
    const std::vector<KernelBuilder::Walk> walks{
        {argument(0), run_.x_pitch}, {argument(2), run_.first_pitch}, {argument(3), run_.result_pitch}};
    builder_.repeat(run_.positions, 1, walks, [&](std::span<const Address> at) {
      sums_.clear();
      for_each_vector(
          [&](int64_t offset, int64_t bytes) { sums_.push_back(builder_.load(at[1] + offset, bytes)); });
      add_taps(at[0], argument(1));
      for_each_vector([&](int64_t offset, int64_t bytes) {
        Vector result = sums_[offset / builder_.vector_bytes()];
        for (const auto& [op, bound] : clamps_) result = builder_.vector(op, {result, bound});
        builder_.store(at[2] + offset, result, bytes);
      });
    });
  }

 private:
  void clamp(Op op, double bound, double none) {
    if (run_.clamps != 0 && bound != none)
      clamps_.emplace_back(op,
                           builder_.splat(Op::kVsplatW, std::bit_cast<int32_t>(static_cast<float>(bound))));
  }

  void for_each_vector(const std::function<void(int64_t offset, int64_t bytes)>& visit) const {
    const int64_t end = run_.columns * kFloatBytes;
    for (int64_t offset = 0; offset < end; offset += builder_.vector_bytes())
      visit(offset, std::min(builder_.vector_bytes(), end - offset));
  }

  void add_taps(Address x, Address weights) {
    const int64_t unroll = kProductsInLoop / std::max<int64_t>(2, std::ssize(sums_));
    for (int64_t y = 0; y < run_.taps[0]; ++y) {
      for (int64_t along = 0; along < run_.taps[1]; ++along) {
        builder_.repeat(run_.depth, unroll,
                        {{x + (y * run_.x_tap_pitch[0] + along * run_.x_tap_pitch[1]), kFloatBytes},
                         {weights + (y * run_.weights_tap_pitch[0] + along * run_.weights_tap_pitch[1]),
                          run_.weights_pitch}},
                        [&](std::span<const Address> at) { add_products(at[0], at[1]); });
      }
    }
  }

  void add_products(Address x, Address weights) {
    Vector factor;
    if (!is_depthwise_)
      factor = builder_.vector(Op::kVsplatW, {builder_.scalar(Op::kLdW, {x.base}, x.offset)});
    for_each_vector([&](int64_t offset, int64_t bytes) {
      if (is_depthwise_) factor = builder_.load(x + offset, bytes);
      builder_.emit(Op::kVmpySfAcc, {sums_[offset / builder_.vector_bytes()], factor,
                                     builder_.load(weights + offset, bytes)});
    });
  }

  KernelBuilder& builder_;
  const Run& run_;
  bool is_depthwise_;
  std::vector<std::pair<Op, Vector>> clamps_;
  std::vector<Vector> sums_;
};

class FloatProduct final : public ProductKernel {
 public:
  // A depthwise product comes as one group, each of whose outputs has a channel of x to itself.
  FloatProduct(const KernelContext& context, const Product& product, bool is_depthwise)
      : ProductKernel(context, product, context.node.inputs[1],
                      {.column_granule = context.machine.vector.bytes / kFloatBytes,
                       .depth_granule = kFloatDepthGranule}),
        machine_(context.machine),
        is_depthwise_(is_depthwise) {
    worker = Worker::kVector;
    if (is_depthwise) operands[kInput].dimensions.back() = operands.back().dimensions.back();
    const Bytes bias = graph::encode(DataType::kF32, context.parameter(2, product.outputs, 0));
    bias_ = add_operand(context.add_constant("bias", bias), kFloatBytes, false);
  }

  std::optional<double> cycles(const Shape& tile_size) const override {
    const auto size = own(tile_size);
    const int64_t vectors = ceil_div(size[kColumn], lanes());
    const int64_t runs = ceil_div(vectors, kMostVectors);
    const int64_t taps = size[kTapY] * size[kTapX];
    const int64_t calls = runs * ceil_div(taps, kMostTapsInCall);
    const int64_t products = taps * size[kDepth] * (is_depthwise_ ? 2 * vectors : vectors + runs);
    const double row = static_cast<double>(size[kX] * (products + 2 * vectors + 8 * calls)) +
                       kCallPackets * static_cast<double>(calls);
    return row *
           static_cast<double>(separate_products(tile_size) * size[kY] * machine_.vector.issue_interval);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    for_each_part(tile, {1, own(tile.size)[kX]}, kMostVectors * lanes(), [&](const Box& row) {
      const int64_t end = own(row.start)[kX] + own(row.size)[kX];
      for (Box run = row; own(run.start)[kX] < end; own(run.start)[kX] += own(run.size)[kX]) {
        own(run.size)[kX] = std::min(end - own(run.start)[kX], positions_alike(run));
        emit_windows(run, placed, code);
      }
    });
  }

 private:
  int64_t lanes() const { return machine_.vector.bytes / kFloatBytes; }

  // Which of its taps along H or W, counted from its first, the first position of `part` has within x.
  Interval taps_inside(const Box& part, size_t side) const {
    const auto taps_before = [&](int64_t position) {
      return std::min(
          ceil_div(std::max<int64_t>(position - origin(part, side), 0), product().op.dilation[side]),
          own(part.size)[kTapY + side]);
    };
    return {taps_before(0), taps_before(product().in[side])};
  }

  // How many positions along W, from the first of `part`, have the same ones.
  int64_t positions_alike(const Box& part) const {
    const Interval taps = taps_inside(part, 1);
    const auto steps_until = [&](int64_t tap, int64_t position) {
      return ceil_div(position - origin(part, 1) - tap * product().op.dilation[1], product().op.stride[1]);
    };
    return std::min(taps.begin > 0 ? steps_until(taps.begin - 1, 0) : INT64_MAX,
                    taps.end > 0 ? steps_until(taps.end - 1, product().in[1]) : INT64_MAX);
  }

  // Whether a row of taps is one run along the depth, in x and in the weights.
  bool joins_taps(const Box& part, std::span<const Placed> placed) const {
    const int64_t depth = own(part.size)[kDepth];
    return !is_depthwise_ &&
           product().op.dilation[1] * placed[kInput].strides.end()[-2] == depth * kFloatBytes &&
           placed[kWeights].strides.end()[-3] == depth * placed[kWeights].strides.end()[-2];
  }

  // Cuts the taps that lie within x into windows, of a call each. With none, a call still starts or ends the
  // sums.
  void emit_windows(const Box& run, std::span<const Placed> placed, TileCode& code) const {
    const Interval down = taps_inside(run, 0);
    const Interval across = taps_inside(run, 1);
    const bool is_joined = joins_taps(run, placed);
    const int64_t width =
        std::max<int64_t>(1, is_joined ? across.size() : std::min(across.size(), kMostTapsInCall));
    const int64_t height = is_joined ? kMostTapsInCall : kMostTapsInCall / width;
    const bool starts = std::ranges::count(own(run.start).subspan(kTapY), 0) == kOwnAxes - kTapY;
    const Shape counts{std::max<int64_t>(1, ceil_div(down.size(), height)),
                       std::max<int64_t>(1, ceil_div(across.size(), width))};
    Shape index(counts.size());
    for (bool more = true, is_first = true; more; is_first = false) {
      Box window = run;
      own(window.start)[kTapY] += down.begin + index[0] * height;
      own(window.start)[kTapX] += across.begin + index[1] * width;
      own(window.size)[kTapY] = std::min(height, down.size() - index[0] * height);
      own(window.size)[kTapX] = std::min(width, across.size() - index[1] * width);
      more = next_index(index, counts);
      emit_call(window, starts && is_first, !more && ends_reduction(run), placed, code);
    }
  }

  void emit_call(const Box& window, bool starts, bool ends, std::span<const Placed> placed,
                 TileCode& code) const {
    const auto size = own(window.size);
    const auto x_pitch = placed[kInput].strides.end();
    const auto weights_pitch = placed[kWeights].strides.end();
    const graph::Convolution& op = product().op;
    const int64_t result = address_of(operands.size() - 1, window, placed);
    const int64_t result_pitch = placed.back().strides.end()[-2];
    const Shape arguments{address_of(kInput, window, placed), address_of(kWeights, window, placed),
                          starts ? address_of(bias_, window, placed) : result, result};
    Run run{.positions = size[kX],
            .columns = size[kColumn],
            .depth = size[kDepth],
            .taps = {size[kTapY], size[kTapX]},
            .x_tap_pitch = {op.dilation[0] * x_pitch[-3], op.dilation[1] * x_pitch[-2]},
            .weights_tap_pitch = {weights_pitch[-4], weights_pitch[-3]},
            .x_pitch = op.stride[1] * x_pitch[-2],
            .weights_pitch = weights_pitch[-2],
            .first_pitch = starts ? 0 : result_pitch,
            .result_pitch = result_pitch,
            .clamps = ends ? 1 : 0};
    if (run.positions == 1) run.x_pitch = 0;
    if (joins_taps(window, placed)) run.depth *= std::exchange(run.taps[1], 1);
    std::ranges::transform(arguments, run.is_aligned.begin(),
                           [&](int64_t address) { return address % machine_.vector.bytes == 0; });
    if (!is_depthwise_) run.is_aligned[0] = 0;  // It makes no difference to scalar loads.
    code.call(
        run.variant(),
        [&](KernelBuilder& builder) { RunWriter(builder, run, is_depthwise_).write(op.stage); }, arguments);
  }

  const Machine& machine_;
  bool is_depthwise_;
  size_t bias_ = 0;
};

}  // namespace

Kernel make_float_product(const KernelContext& context, const Product& product) {
  ensure(context.input(1).type == DataType::kF32 && context.output().type == DataType::kF32 &&
             !product.transposes_weights,
         "lower_products left a product that the lanes cannot take");
  const bool is_depthwise = product.depth == 1 && product.op.groups == product.outputs && product.outputs > 1;
  Product plain = product;
  if (is_depthwise) plain.op.groups = 1;
  return std::make_unique<FloatProduct>(context, plain, is_depthwise);
}

}  // namespace hexlane::kernels

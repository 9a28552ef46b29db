// A ConvNeXt speech vocoder with the layers and sizes of Supertonic's, and encodings of our own.

#include <fmt/core.h>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/workloads/builtin.h"

namespace hexlane::workloads {
namespace {

using namespace graph;

constexpr int64_t kLatentFrames = 192;
constexpr int64_t kLatentChannels = 24;
constexpr int64_t kUpsampling = 6;
constexpr int64_t kFrames = kLatentFrames * kUpsampling;
constexpr int64_t kChannels = 512;
constexpr int64_t kHidden = 2048;
constexpr std::array<int64_t, 10> kDilations{1, 2, 4, 1, 2, 4, 1, 1, 1, 1};

constexpr Format kActivation{DataType::kU8, Encoding{1.0 / 32, 128}};
constexpr Format kRectified{DataType::kU8, Encoding{1.0 / 48, 8}};
constexpr Format kBranch{DataType::kU8, Encoding{1.0 / 128, 128}};
constexpr Format kWeight{DataType::kU8, Encoding{1.0 / 256, 125}};
constexpr Format kBias{DataType::kU8, Encoding{1.0 / 512, 131}};
constexpr Format kSlope{DataType::kU8, Encoding{1.0 / 1024, 0}};
constexpr Format kGain{DataType::kU8, Encoding{1.0 / 200, 0}};

class Vocoder {
 public:
  Graph build() {
    TensorId x = causal_convolution("embed", unpack_latent(), 7, kChannels, {});
    for (size_t index = 0; index < kDilations.size(); ++index)
      x = block(fmt::format("block{}", index), x, kDilations[index]);
    x = builder_.at("final_norm").apply(ScaleShift{}, with_gain_and_bias("final_norm", x), kActivation);
    x = causal_convolution("head.conv1", x, 3, kHidden, {});
    x = with_constant("head.prelu", Binary::Kind::kPrelu, x, {1}, kSlope, kRectified);
    const TensorId weights = builder_.weights("head.conv2.weight", {1, 1, kHidden, kChannels}, kWeight);
    x = builder_.at("head.conv2").apply(Convolution{}, {x, weights}, kActivation);
    builder_.output(builder_.at("wav").reshape(x, {1, kFrames * kChannels}), "wav");
    return builder_.finish();
  }

 private:
  TensorId unpack_latent() {
    TensorId x = builder_.input("latent", {1, kLatentFrames, kLatentChannels * kUpsampling}, kActivation);
    x = with_constant("unscale", Binary::Kind::kDivide, x, {1}, kGain, kActivation);
    x = builder_.at("split").reshape(x, {1, kLatentFrames, kLatentChannels, kUpsampling});
    x = builder_.at("interleave").transpose(x, {0, 1, 3, 2});
    x = builder_.at("frames").reshape(x, {1, 1, kFrames, kLatentChannels});
    x = with_constant("latent_std", Binary::Kind::kMultiply, x, {kLatentChannels}, kGain, kActivation);
    return with_constant("latent_mean", Binary::Kind::kAdd, x, {kLatentChannels}, kBias, kActivation);
  }

  TensorId block(const std::string& name, TensorId input, int64_t dilation) {
    TensorId x = causal_convolution(name + ".dwconv", input, 7, kChannels,
                                    {.dilation = {1, dilation}, .groups = kChannels});
    x = builder_.at(name + ".norm")
            .apply(Norm{3, 4, 1e-6}, with_gain_and_bias(name + ".norm", x), kActivation);
    x = causal_convolution(name + ".pwconv1", x, 1, kHidden, {});
    x = builder_.at(name + ".gelu").apply(Unary{Unary::Kind::kGelu}, {x}, kRectified);
    x = causal_convolution(name + ".pwconv2", x, 1, kChannels, {});
    x = with_constant(name + ".scale", Binary::Kind::kMultiply, x, {kChannels}, kGain, kBranch);
    return builder_.at(name + ".add").apply(Binary{Binary::Kind::kAdd}, {input, x}, kActivation);
  }

  TensorId causal_convolution(const std::string& name, TensorId x, int64_t taps, int64_t outputs,
                              const Convolution& op) {
    if (taps > 1) {
      x = builder_.at(name + ".pad")
              .apply(Pad{{0, 0, (taps - 1) * op.dilation[1], 0}, Shape(4), Pad::Mode::kEdge}, {x});
    }
    const int64_t inputs = builder_.tensor(x).shape.back() / op.groups;
    const TensorId weights = builder_.weights(name + ".weight", {1, taps, inputs, outputs}, kWeight);
    return builder_.at(name).apply(op, {x, weights, builder_.weights(name + ".bias", {outputs}, kBias)},
                                   kActivation);
  }

  TensorId with_constant(const std::string& name, Binary::Kind kind, TensorId x, const Shape& shape,
                         const Format& constant, const Format& result) {
    return builder_.at(name).apply(Binary{kind}, {x, builder_.weights(name + ".value", shape, constant)},
                                   result);
  }

  std::vector<TensorId> with_gain_and_bias(const std::string& name, TensorId x) {
    return {x, builder_.weights(name + ".gain", {kChannels}, kGain),
            builder_.weights(name + ".bias", {kChannels}, kBias)};
  }

  GraphBuilder builder_;
};

}  // namespace

Graph make_vocoder() { return Vocoder().build(); }

}  // namespace hexlane::workloads

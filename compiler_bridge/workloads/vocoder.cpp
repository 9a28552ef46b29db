// A ConvNeXt speech vocoder with the layers and sizes of Supertonic's, and encodings of our own.

#include <fmt/core.h>

#include "compiler_bridge/workloads/networks.h"

namespace hexlane::workloads {
namespace {

using namespace graph;

constexpr int64_t kLatentChannels = 24;
constexpr int64_t kUpsampling = 6;
constexpr std::array<int64_t, 10> kDilations{1, 2, 4, 1, 2, 4, 1, 1, 1, 1};

// In w8a8 every tensor is u8, as QNN's converter leaves them. The other precisions take the same ranges.
constexpr Format kActivation{DataType::kU8, Encoding{1.0 / 32, 128}};
constexpr Format kRectified{DataType::kU8, Encoding{1.0 / 48, 8}};
constexpr Format kBranch{DataType::kU8, Encoding{1.0 / 128, 128}};
constexpr Format kWeight{DataType::kU8, Encoding{1.0 / 256, 125}};
constexpr Format kBias{DataType::kU8, Encoding{1.0 / 512, 131}};
constexpr Format kSlope{DataType::kU8, Encoding{1.0 / 1024, 0}};
constexpr Format kGain{DataType::kU8, Encoding{1.0 / 200, 0}};

class Vocoder {
 public:
  Vocoder(Network& net, const Sizes& sizes)
      : net_(net),
        is_bytes_(net.precision() == Precision::kW8A8),
        frames_(sizes.at("sequence") * kUpsampling),
        channels_(sizes.at("hidden")),
        wide_(sizes.at("ffn")) {}

  void build(int64_t blocks) {
    TensorId x = causal_convolution("embed", unpack_latent(), 7, channels_);
    for (int64_t index = 0; index < blocks; ++index)
      x = block(fmt::format("block{}", index), x, kDilations[index % kDilations.size()]);
    x = with_gain_and_bias("final_norm", ScaleShift{}, x);
    x = causal_convolution("head.conv1", x, 3, wide_);
    x = with_constant("head.prelu", Binary::Kind::kPrelu, x, 1, kSlope, kRectified);
    const TensorId last = weights("head.conv2", {1, 1, wide_, channels_}, 1, x);
    x = net_.at("head.conv2").apply(Convolution{}, {x, last}, like(kActivation));
    net_.output(net_.at("wav").reshape(x, {1, frames_ * channels_}), "wav");
  }

 private:
  Format like(const Format& bytes) const {
    return is_bytes_ ? bytes : net_.activation({bytes.real(0), bytes.real(UINT8_MAX)});
  }

  TensorId per_channel(const std::string& name, int64_t channels, const Format& bytes) {
    return net_.parameter(name, {channels}, is_bytes_ ? bytes : Format{DataType::kF32});
  }

  TensorId weights(const std::string& layer, const Shape& shape, int64_t groups, TensorId x) {
    return is_bytes_ ? net_.parameter(layer + ".weight", shape, kWeight)
                     : net_.filter_weights(layer + ".weight", shape, groups, x, like(kActivation));
  }

  TensorId unpack_latent() {
    const int64_t latent_frames = frames_ / kUpsampling;
    TensorId x = net_.input("latent", {1, latent_frames, kLatentChannels * kUpsampling}, like(kActivation));
    x = with_constant("unscale", Binary::Kind::kDivide, x, 1, kGain, kActivation);
    x = net_.at("split").reshape(x, {1, latent_frames, kLatentChannels, kUpsampling});
    x = net_.at("interleave").transpose(x, {0, 1, 3, 2});
    x = net_.at("frames").reshape(x, {1, 1, frames_, kLatentChannels});
    x = with_constant("latent_std", Binary::Kind::kMultiply, x, kLatentChannels, kGain, kActivation);
    return with_constant("latent_mean", Binary::Kind::kAdd, x, kLatentChannels, kBias, kActivation);
  }

  TensorId block(const std::string& name, TensorId input, int64_t dilation) {
    TensorId x = causal_convolution(name + ".dwconv", input, 7, channels_,
                                    {.dilation = {1, dilation}, .groups = channels_});
    x = with_gain_and_bias(name + ".norm", Norm{3, 4, 1e-6}, x);
    x = causal_convolution(name + ".pwconv1", x, 1, wide_);
    x = net_.at(name + ".gelu").apply(Unary{Unary::Kind::kGelu}, {x}, like(kRectified));
    x = causal_convolution(name + ".pwconv2", x, 1, channels_);
    x = with_constant(name + ".scale", Binary::Kind::kMultiply, x, channels_, kGain, kBranch);
    return net_.at(name + ".add").apply(Binary{Binary::Kind::kAdd}, {input, x}, like(kActivation));
  }

  TensorId causal_convolution(const std::string& name, TensorId x, int64_t taps, int64_t outputs,
                              const Convolution& op = {}) {
    if (taps > 1) {
      x = net_.at(name + ".pad")
              .apply(Pad{{0, 0, (taps - 1) * op.dilation[1], 0}, Shape(4), Pad::Mode::kEdge}, {x});
    }
    const TensorId filter = weights(name, {1, taps, net_.shape(x).back() / op.groups, outputs}, op.groups, x);
    return net_.at(name).apply(op, {x, filter, per_channel(name + ".bias", outputs, kBias)},
                               like(kActivation));
  }

  TensorId with_constant(const std::string& name, Binary::Kind kind, TensorId x, int64_t elements,
                         const Format& constant, const Format& result) {
    const TensorId value = net_.parameter(name + ".value", {elements}, like(constant));
    return net_.at(name).apply(Binary{kind}, {x, value}, like(result));
  }

  TensorId with_gain_and_bias(const std::string& name, const Operator& op, TensorId x) {
    return net_.at(name).apply(
        op, {x, per_channel(name + ".gain", channels_, kGain), per_channel(name + ".bias", channels_, kBias)},
        like(kActivation));
  }

  Network& net_;
  bool is_bytes_;
  int64_t frames_;
  int64_t channels_;
  int64_t wide_;
};

}  // namespace

void build_vocoder(Network& net, const Sizes& sizes) { Vocoder(net, sizes).build(sizes.at("layers")); }

}  // namespace hexlane::workloads

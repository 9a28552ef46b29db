// Image classifiers in torchvision's form, with their batch norms folded into the convolutions.

#include <fmt/core.h>

#include "compiler_bridge/workloads/networks.h"

namespace hexlane::workloads {
namespace {

using enum Rectifier;

struct Stage {
  int64_t channels;
  int64_t blocks;
  int64_t stride;  // Of its first block.
  int64_t expansion;
};

constexpr std::array<Stage, 4> kResNetStages{{{64, 3, 1, 4}, {128, 4, 2, 4}, {256, 6, 2, 4}, {512, 3, 2, 4}}};
constexpr std::array<Stage, 7> kMobileNetStages{{{16, 1, 1, 1},
                                                 {24, 2, 2, 6},
                                                 {32, 3, 2, 6},
                                                 {64, 4, 2, 6},
                                                 {96, 3, 1, 6},
                                                 {160, 3, 2, 6},
                                                 {320, 1, 1, 6}}};

// The nearest multiple of eight that is not a tenth short.
int64_t scaled(int64_t channels, int64_t percent) {
  const int64_t nearest = std::max<int64_t>(8, (channels * percent + 400) / 800 * 8);
  return nearest * 1000 < channels * percent * 9 ? nearest + 8 : nearest;
}

TensorId bottleneck(Network& net, const std::string& name, TensorId input, const Stage& block) {
  const int64_t outputs = block.channels * block.expansion;
  TensorId x = net.convolve(name + ".conv1", input, {block.channels, 1, 1, kRelu});
  x = net.convolve(name + ".conv2", x, {block.channels, 3, block.stride, kRelu});
  x = net.convolve(name + ".conv3", x, {outputs});
  if (block.stride > 1 || net.shape(input).back() != outputs)
    input = net.convolve(name + ".downsample", input, {outputs, 1, block.stride});
  return net.add(name + ".add", input, x, kRelu);
}

TensorId inverted_residual(Network& net, const std::string& name, TensorId input, const Stage& block) {
  const int64_t inputs = net.shape(input).back();
  const int64_t wide = inputs * block.expansion;
  TensorId x = block.expansion > 1 ? net.convolve(name + ".expand", input, {wide, 1, 1, kRelu6}) : input;
  x = net.convolve(name + ".depthwise", x, {wide, 3, block.stride, kRelu6, wide});
  x = net.convolve(name + ".project", x, {block.channels});
  return block.stride == 1 && inputs == block.channels ? net.add(name + ".add", input, x) : x;
}

TensorId stack(Network& net, TensorId x, std::span<const Stage> stages, int64_t percent,
               decltype(bottleneck) add_block) {
  for (size_t index = 0; index < stages.size(); ++index) {
    Stage stage = stages[index];
    stage.channels = scaled(stage.channels, percent);
    for (int64_t block = 0; block < stage.blocks; ++block, stage.stride = 1)
      x = add_block(net, fmt::format("stage{}.{}", index + 1, block), x, stage);
  }
  return x;
}

}  // namespace

void build_resnet50(Network& net, const Sizes& sizes) {
  const int64_t percent = sizes.at("width");
  TensorId x = net.image(sizes.at("batch"), sizes.at("image"));
  x = net.convolve("stem", x, {scaled(64, percent), 7, 2, kRelu});
  x = net.at("stem.pool").apply(graph::Pool{graph::Pool::Kind::kMax, {3, 3}, {2, 2}, {1, 1}, {1, 1}}, {x});
  net.classify_image(stack(net, x, kResNetStages, percent, bottleneck), sizes.at("classes"));
}

void build_mobilenet_v2(Network& net, const Sizes& sizes) {
  const int64_t percent = sizes.at("width");
  TensorId x = net.image(sizes.at("batch"), sizes.at("image"));
  x = net.convolve("stem", x, {scaled(32, percent), 3, 2, kRelu6});
  x = stack(net, x, kMobileNetStages, percent, inverted_residual);
  x = net.convolve("head", x, {scaled(1280, std::max<int64_t>(percent, 100)), 1, 1, kRelu6});
  net.classify_image(x, sizes.at("classes"));
}

}  // namespace hexlane::workloads

// Arithmetic with a single number can treat an image as a flat array. With a number for each channel a
// vendor's library may go pixel by pixel, and then computes the empty lanes too.

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/graph/kinds.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr int64_t kImageRank = 4;

// The one axis along which a constant varies, if the other operand is a whole image of real numbers.
std::optional<int64_t> channel_axis(const Tensor& image, const Tensor& constant, const Shape& result) {
  if (image.rank() != kImageRank || image.shape != result || image.format().is_plain()) return std::nullopt;
  if (!constant.is_constant || !constant.has_one_format() || constant.elements() == 1) return std::nullopt;
  const Shape own = with_rank(constant.shape, kImageRank);
  for (const int64_t axis : {1, 3}) {
    if (own[axis] == constant.elements()) return axis;
  }
  return std::nullopt;
}

std::optional<TensorId> on_padded_channels(GraphBuilder& builder, const Node& node, int64_t least_bytes) {
  if (!is_any_of<Binary>(node.op)) return std::nullopt;
  const size_t image = builder.tensor(node.inputs[0]).is_constant ? 1 : 0;
  const Shape shape = builder.shape(node.output());
  const auto axis =
      channel_axis(builder.tensor(node.inputs[image]), builder.tensor(node.inputs[1 - image]), shape);
  const int64_t least_channels = least_bytes / byte_size(builder.tensor(node.inputs[image]).type);
  if (!axis || shape[*axis] >= least_channels) return std::nullopt;

  const int64_t channels = shape[*axis];
  const bool is_last = *axis == kImageRank - 1;
  const int64_t missing = least_channels - channels;
  std::vector<TensorId> inputs = node.inputs;
  inputs[image] = builder.apply(Pad{{0, 0, 0, 0}, {0, 0, 0, missing}},
                                {is_last ? inputs[image] : builder.transpose(inputs[image], {0, 2, 3, 1})});
  // A repeated value, since a zero might be divided by.
  inputs[1 - image] =
      builder.apply(Pad{{0}, {missing}, Pad::Mode::kEdge}, {builder.reshape(inputs[1 - image], {channels})});
  const TensorId padded = builder.apply(node.op, inputs, builder.format(node.output()));
  const TensorId result = builder.slice(padded, kImageRank - 1, 0, channels);
  return is_last ? result : builder.transpose(result, {0, 3, 1, 2});
}

}  // namespace

void pad_channels(Graph& graph, const Context& context) {
  if (context.machine.vector.least_pixel_bytes == 1) return;
  rewrite_nodes(graph, [&](GraphBuilder& builder, const Node& node) {
    return on_padded_channels(builder, node, context.machine.vector.least_pixel_bytes);
  });
}

}  // namespace hexlane::passes

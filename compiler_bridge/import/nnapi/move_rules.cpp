#include <algorithm>

#include "compiler_bridge/compose/parts.h"
#include "compiler_bridge/import/nnapi/call.h"

namespace hexlane::nnapi {
namespace {

TensorId reshape(const Call& call) {
  return call.builder.reshape(call.tensor(),
                              common::with_free_size(call.integers(1), element_count(call.shape())));
}

TensorId expand_dims(const Call& call) {
  return call.builder.reshape(call.tensor(), common::unsqueezed(call.shape(), call.integer(1)));
}

TensorId squeeze(const Call& call) {
  const Shape shape = common::squeezed(call.shape(), call.has(1) ? call.integers(1) : Shape());
  return call.builder.reshape(call.tensor(), graph::with_rank(shape, 1));
}

TensorId transpose(const Call& call) {
  Shape reversed = graph::counting(std::ssize(call.shape()));
  std::ranges::reverse(reversed);
  return call.builder.transpose(call.tensor(), call.has(1) ? call.integers(1) : reversed);
}

TensorId concatenation(const Call& call) {
  std::vector<TensorId> parts(call.count() - 1);
  for (size_t at = 0; at < parts.size(); ++at) parts[at] = call.tensor(at);
  return graph::concat(call.builder, parts, call.axis(parts.size()), call.result());
}

std::vector<TensorId> split_evenly(const Call& call) {
  const int64_t parts = call.integer(2);
  if (std::cmp_not_equal(parts, call.output_count()))
    refuse("it has {} outputs for {} parts", call.output_count(), parts);
  return common::split_evenly(call.builder, call.tensor(), call.axis(1), parts);
}

TensorId slice(const Call& call) {
  const size_t rank = call.shape().size();
  return common::slice(call.builder, call.tensor(), call.integers(1, rank), call.integers(2, rank));
}

TensorId slice_by_strides(const Call& call) {
  const size_t rank = call.shape().size();
  const TensorId y = graph::strided_slice(call.builder, call.tensor(),
                                          {.begin = call.integers(1, rank),
                                           .end = call.integers(2, rank),
                                           .step = call.integers(3, rank),
                                           .begin_mask = call.integer(4),
                                           .end_mask = call.integer(5),
                                           .shrink_mask = call.integer(6)});
  return call.with_an_axis(y);
}

TensorId pad(const Call& call) {
  const Shape amounts = call.integers(1, 2 * call.shape().size());
  const Format format = call.builder.format(call.tensor());
  const graph::Pad op{common::at_starts(amounts), common::at_ends(amounts), graph::Pad::Mode::kConstant,
                      call.has(2) ? Format{format.type}.nearest(call.real(2)) : format.nearest(0)};
  return call.builder.apply(op, {call.tensor()});
}

TensorId channel_shuffle(const Call& call) {
  return common::shuffle_channels(call.builder, call.tensor(), call.axis(2), call.integer(1));
}

auto rearrangement(decltype(&graph::depth_to_space) move) {
  return [move](const Call& call) {
    return call.like_image(move(call.builder, call.image(2), call.integer(1), false), 2);
  };
}

}  // namespace

Rules move_rules() {
  return {{"RESHAPE", "TI>T", reshape},
          {"EXPAND_DIMS", "Ti>T", expand_dims},
          {"SQUEEZE", "T|I>T", squeeze},
          {"TRANSPOSE", "T|I>T", transpose},
          {"CONCATENATION", "T+i>T", concatenation},
          {"SPLIT", "Tii>T+", split_evenly},
          {"SLICE", "TII>T", slice},
          {"STRIDED_SLICE", "TIIIiii>T", slice_by_strides},
          {"PAD", "TI>T", pad},
          {"PAD_V2", "TIs>T", pad},
          {"CHANNEL_SHUFFLE", "Tii>T", channel_shuffle},
          {"DEPTH_TO_SPACE", "Ti|b>T", rearrangement(graph::depth_to_space)},
          {"SPACE_TO_DEPTH", "Ti|b>T", rearrangement(graph::space_to_depth)},
          {"TILE", "TI>T",
           [](const Call& call) {
             return graph::tile(call.builder, call.tensor(), call.integers(1, call.shape().size()));
           }},
          {"GATHER", "TiI>T",
           [](const Call& call) {
             return graph::gather(call.builder, call.tensor(), call.tensor(2), call.axis(1));
           }},
          {"EMBEDDING_LOOKUP", "It>t", [](const Call& call) {
             return graph::gather(call.builder, call.tensor(1), call.tensor_of_rank(0, 1), 0);
           }}};
}

}  // namespace hexlane::nnapi

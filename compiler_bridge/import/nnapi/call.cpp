#include "compiler_bridge/import/nnapi/call.h"

namespace hexlane::nnapi {

std::vector<double> Call::numbers(size_t at) const {
  const Operand& stated = operand(at);
  if (!stated.value) refuse("input {} must be a constant", at);
  return graph::decode(stated.type, stated.value->bytes(), element_count(stated.shape));
}

Shape Call::integers(size_t at, std::optional<size_t> length) const {
  const std::vector<double> values = numbers(at);
  if (length && values.size() != *length)
    refuse("input {} has {} elements, but needs {}", at, values.size(), *length);
  return {values.begin(), values.end()};
}

TensorId Call::activated(TensorId x, size_t at) const {
  const auto [low, high] = activation(at);
  return integer(at) == 0 ? x : builder.apply(Unary{Unary::Kind::kClamp, low, high}, {x});
}

TensorId Call::image(size_t layout) const {
  const TensorId x = tensor_of_rank(0, 4);
  return flag(layout) ? graph::to_channels_last(builder, x) : x;
}

}  // namespace hexlane::nnapi

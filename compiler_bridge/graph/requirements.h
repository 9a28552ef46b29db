#pragma once

#include "compiler_bridge/graph/tensor.h"
#include "isa/support/error.h"

// What operators ask of their tensors. Each refuses with the tensor's name.
namespace hexlane::graph {

using Inputs = std::span<const Tensor* const>;

void need_inputs(Inputs inputs, size_t least, size_t most);
void need_axis(const Tensor& tensor, int64_t axis);
void need_constant(const Tensor& tensor, int64_t elements);

// One format each, of a type that the vector lanes can load.
void need_activations(Inputs inputs, const Tensor& output);

// Also not u32 or u64, which the lanes would take for signed.
void need_ordered(Inputs inputs, const Tensor& output);

void need_type(const Tensor& tensor, bool holds, std::string_view wanted);

}  // namespace hexlane::graph

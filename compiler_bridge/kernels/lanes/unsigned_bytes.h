#pragma once

#include <optional>

#include "compiler_bridge/graph/tensor.h"
#include "compiler_bridge/kernels/builder/kernel_builder.h"

namespace hexlane::kernels {

inline bool is_quantised_byte(const graph::Tensor& tensor) {
  return info(tensor.type).bits == 8 && tensor.format().is_quantised();
}

// The kernels that are made for those compute on unsigned bytes. Flipping the top bit of a signed one makes
// it 128 higher.
inline bool is_signed(const graph::Tensor& tensor) { return tensor.type == DataType::kI8; }

inline Encoding unsigned_encoding(const graph::Tensor& tensor) {
  return {tensor.encoding().scale, tensor.encoding().zero_point + (is_signed(tensor) ? 128 : 0)};
}

// Converts either way, if the tensor needs it.
class SignFlip {
 public:
  SignFlip(KernelBuilder& builder, bool needed) : builder_(&builder) {
    if (needed) top_bits_ = builder.splat(Op::kVsplatB, 0x80);
  }

  // Leaves alone the zeros that follow the first `bytes` of a partial vector.
  SignFlip(KernelBuilder& builder, bool needed, int64_t bytes) : SignFlip(builder, needed) {
    if (!top_bits_) return;
    const Predicate inside = builder.predicate(Op::kQset, {builder.constant(bytes)});
    top_bits_ = builder.vector(Op::kVmux, {inside, *top_bits_, builder.splat(Op::kVsplatB, 0)});
  }

  Vector operator()(Vector bytes) const {
    return top_bits_ ? builder_->vector(Op::kVxor, {bytes, *top_bits_}) : bytes;
  }

 private:
  KernelBuilder* builder_;
  std::optional<Vector> top_bits_;
};

}  // namespace hexlane::kernels

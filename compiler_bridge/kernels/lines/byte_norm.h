#pragma once

#include "compiler_bridge/kernels/kernel.h"

namespace hexlane::kernels {

// Null unless it is a layer norm of whole rows, from bytes to bytes, with constant parameters.
Kernel make_byte_norm(const KernelContext& context, const graph::Norm& op);

}  // namespace hexlane::kernels

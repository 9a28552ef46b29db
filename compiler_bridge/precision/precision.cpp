#include "compiler_bridge/precision/precision.h"

#include "isa/support/error.h"

namespace hexlane {

void apply_precision(graph::Graph&, const PrecisionOptions& options, const CalibrationInputs&) {
  if (options.precision.value_or(Precision::kFp32) != Precision::kFp32)
    refuse("only --precision fp32 is supported");
}

}  // namespace hexlane

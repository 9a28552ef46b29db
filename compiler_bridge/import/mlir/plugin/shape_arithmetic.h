#pragma once

#include "compiler_bridge/import/mlir/plugin.h"

namespace hexlane::mlir_import {

// The result of an operator on shapes, such as "add_shape", which MLIR 22 cannot fold. Nothing if it is
// undefined for these operands.
std::optional<Sizes> evaluate_shape(std::string_view name, const std::vector<Sizes>& operands);

}  // namespace hexlane::mlir_import

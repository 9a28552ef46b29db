#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include "compiler_bridge/import/mlir/plugin.h"

// Each stage reports what goes wrong as an MLIR diagnostic. None may ask for a trait, as hasTrait and
// m_Constant do: traits are known by a name that GCC spells otherwise than the Clang that built libMLIR.
namespace hexlane::mlir_import {

using Module = mlir::OwningOpRef<mlir::ModuleOp>;
using Function = mlir::func::FuncOp;

// A verified module. Each operation's location is a NameLoc, its layer's name, around its place in the file.
Module parse(const Request& request, mlir::MLIRContext& context);

// A module of the entry function alone, with its calls inlined, its constants dense and its quantised types
// replaced by the integers that store them.
Module isolate_entry(mlir::ModuleOp module);

// Leaves valid TOSA with static shapes.
mlir::LogicalResult legalize(Function function, const std::vector<Sizes>& input_shapes,
                             std::vector<std::string>& assumptions);

// Where a constant keeps its values; empty for other operations.
inline mlir::StringRef values_attribute(mlir::Operation& op) {
  const mlir::StringRef name = op.getName().getStringRef();
  if (name == "arith.constant") return "value";
  return name == "tosa.const" || name == "tosa.const_shape" ? "values" : "";
}

// Null unless `op` is a constant.
inline mlir::DenseElementsAttr values_of(mlir::Operation* op) {
  if (op == nullptr || values_attribute(*op).empty()) return {};
  return op->getAttrOfType<mlir::DenseElementsAttr>(values_attribute(*op));
}

// Makes the signature agree with the values that the function takes and returns.
inline void update_signature(Function function) {
  mlir::Block& body = function.front();
  function.setType(mlir::FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                           body.getTerminator()->getOperandTypes()));
}

}  // namespace hexlane::mlir_import

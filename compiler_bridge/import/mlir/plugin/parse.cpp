// From a file to one function that holds only TOSA.
#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Quant/IR/Quant.h>
#include <mlir/Dialect/Quant/IR/QuantTypes.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include "compiler_bridge/import/mlir/plugin/stages.h"

namespace hexlane::mlir_import {
namespace {

using namespace mlir;
namespace ops = mlir::tosa;

constexpr int64_t kMostInlinedOperations = 1'000'000;
constexpr int64_t kMostConstantElements = int64_t{1} << 30;

// The file's own `loc`, which may point anywhere, is kept only for the name that it gives.
void locate(Operation* op, const std::string& file, unsigned line, unsigned column, unsigned number) {
  MLIRContext* context = op->getContext();
  const auto named = op->getLoc()->findInstanceOf<NameLoc>();
  const std::string name = named && !named.getName().empty()
                               ? named.getName().str()
                               : op->getName().stripDialect().str() + "_" + std::to_string(number);
  op->setLoc(NameLoc::get(StringAttr::get(context, name), FileLineColLoc::get(context, file, line, column)));
}

LogicalResult parse_text(const Request& request, Block& block, const ParserConfig& config) {
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(request.contents, request.path), {});
  AsmParserState state;
  if (failed(parseAsmSourceFile(source, &block, config, &state))) return failure();
  block.walk([&](Operation* op) {
    if (const AsmParserState::OperationDefinition* definition = state.getOpDef(op)) {
      const auto [line, column] = source.getLineAndColumn(definition->loc.Start);
      locate(op, request.path, line, column, line);
    }
  });
  return success();
}

LogicalResult parse_bytecode(const Request& request, Block& block, const ParserConfig& config) {
  // The copy is aligned as resources need, up to a page.
  const auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(request.contents.size(), request.path,
                                                                      llvm::Align(4096));
  llvm::copy(request.contents, copy->getBufferStart());
  if (failed(readBytecodeFile(copy->getMemBufferRef(), &block, config))) return failure();
  unsigned number = 0;
  block.walk([&](Operation* op) {
    ++number;
    if (const auto origin = op->getLoc()->findInstanceOf<FileLineColLoc>(); origin && origin.getLine() > 0) {
      locate(op, request.path + ", made from " + origin.getFilename().str(), origin.getLine(),
             origin.getColumn(), origin.getLine());
    } else {
      locate(op, request.path + ": operation " + std::to_string(number), 0, 0, number);
    }
  });
  return success();
}

Function find_entry(ModuleOp module) {
  SmallVector<Function> functions;
  module.walk([&](Function function) {
    if (!function.isExternal()) functions.push_back(function);
  });
  const auto main = llvm::find_if(functions, [](Function function) { return function.getName() == "main"; });
  if (main != functions.end()) return *main;
  if (llvm::any_of(functions, [](Function function) { return function.isPublic(); }))
    llvm::erase_if(functions, [](Function function) { return !function.isPublic(); });
  if (functions.size() == 1) return functions.front();
  InFlightDiagnostic error = emitError(module.getLoc());
  if (functions.empty()) {
    error << "there is no func.func with a body to run";
  } else {
    error << "there are several functions (";
    llvm::interleaveComma(functions, error, [&](Function function) { error << "@" << function.getName(); });
    error << "): name the one to run @main, or make the others private";
  }
  return {};
}

LogicalResult check_supported(Operation& op) {
  if (isa<ops::IfOp, ops::WhileOp>(op)) return op.emitOpError("is control flow, which hexlane does not run");
  if (isa<ops::VariableOp, ops::VariableReadOp, ops::VariableWriteOp>(op))
    return op.emitOpError("needs variables, which hexlane does not run");
  if (isa_and_present<ops::TosaDialect>(op.getDialect()) || isa<func::ReturnOp, tensor::CastOp>(op) ||
      (isa<arith::ConstantOp>(op) && isa<RankedTensorType>(op.getResult(0).getType())))
    return success();
  return op.emitOpError("is not TOSA, the only dialect that hexlane runs");
}

// Copies a function's operations, and those of the functions that it calls.
class Inliner {
 public:
  explicit Inliner(Block& target) : builder_(OpBuilder::atBlockEnd(&target)) {}

  FailureOr<SmallVector<Value>> copy(Function function, ValueRange arguments) {
    IRMapping values;
    values.map(function.getArguments(), arguments);
    const auto operands_of = [&](Operation& op) {
      return llvm::map_to_vector(op.getOperands(), [&](Value value) { return values.lookup(value); });
    };
    callers_.push_back(function);
    for (Operation& op : function.front()) {
      if (++count_ > kMostInlinedOperations)
        return op.emitError("the graph has more than ") << kMostInlinedOperations << " operations";
      if (auto call = dyn_cast<func::CallOp>(op)) {
        auto callee = symbols_.lookupNearestSymbolFrom<Function>(call, call.getCalleeAttr());
        if (callee.isExternal())
          return op.emitOpError("calls @") << call.getCallee() << ", which has no body";
        if (llvm::is_contained(callers_, callee)) return op.emitOpError("is recursive");
        const FailureOr<SmallVector<Value>> results = copy(callee, operands_of(op));
        if (failed(results)) return failure();
        values.map(call.getResults(), results.value_or(SmallVector<Value>{}));
      } else if (failed(check_supported(op))) {
        return failure();
      } else if (!isa<func::ReturnOp>(op)) {
        builder_.clone(op, values);
      }
    }
    callers_.pop_back();
    return SmallVector<Value>(operands_of(function.front().back()));
  }

 private:
  OpBuilder builder_;
  SymbolTableCollection symbols_;
  SmallVector<Function> callers_;
  int64_t count_ = 0;
};

// TOSA takes scales and zero points from operands, so those in a type mean nothing to it.
void use_storage_type(Value value) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  if (const auto quantized = tensor ? dyn_cast<quant::QuantizedType>(tensor.getElementType()) : nullptr) {
    value.setType(
        tensor.clone(IntegerType::get(value.getContext(), quantized.getStorageTypeIntegralWidth(),
                                      quantized.isSigned() ? IntegerType::Signless : IntegerType::Unsigned)));
  }
}

DenseElementsAttr read_resource(Operation& op, DenseResourceElementsAttr resource) {
  const ShapedType type = resource.getType();
  const AsmResourceBlob* blob = resource.getRawHandle().getBlob();
  const int64_t size =
      type.getNumElements() * llvm::divideCeilSigned(int64_t{type.getElementTypeBitWidth()}, 8);
  if (blob == nullptr || std::ssize(blob->getData()) != size) {
    op.emitOpError("needs ") << size << " bytes from the resource '" << resource.getRawHandle().getKey()
                             << "', and the file has " << (blob == nullptr ? 0 : blob->getData().size());
    return {};
  }
  if (!type.getElementType().isInteger(1)) return DenseElementsAttr::getFromRawBuffer(type, blob->getData());
  return DenseElementsAttr::get(type, ArrayRef<bool>(SmallVector<bool>(blob->getData())));
}

LogicalResult make_dense(Operation& op) {
  const StringRef attribute = values_attribute(op);
  const auto type = cast<ShapedType>(op.getResult(0).getType());
  const auto stated = dyn_cast<ElementsAttr>(op.getAttr(attribute));
  if (!stated || !type.getElementType().isIntOrFloat() || !stated.getElementType().isIntOrFloat() ||
      type.getElementTypeBitWidth() != stated.getShapedType().getElementTypeBitWidth() ||
      !type.hasStaticShape() || type.getShape() != stated.getShapedType().getShape())
    return op.emitOpError("has values that do not fit its type, ") << type;
  double count = 1;
  for (const int64_t size : type.getShape()) count *= static_cast<double>(size);
  if (count > kMostConstantElements)
    return op.emitOpError("has more than ") << kMostConstantElements << " elements";
  if (!isa<DenseElementsAttr, DenseResourceElementsAttr>(stated))
    return op.emitOpError("has values that are neither dense nor dense_resource");
  const auto resource = dyn_cast<DenseResourceElementsAttr>(stated);
  DenseElementsAttr dense = resource ? read_resource(op, resource) : cast<DenseElementsAttr>(stated);
  if (!dense) return failure();
  op.setAttr(attribute, dense.bitcast(type.getElementType()));
  return success();
}

}  // namespace

Module parse(const Request& request, MLIRContext& context) {
  context.loadDialect<arith::ArithDialect, func::FuncDialect, quant::QuantDialect, tensor::TensorDialect,
                      ops::TosaDialect>();
  context.allowUnregisteredDialects();  // Converters leave attributes of their own.
  const ParserConfig config(&context, /*verifyAfterParse=*/false);
  Module module = ModuleOp::create(FileLineColLoc::get(&context, request.path, 0, 0));
  const auto read = request.contents.starts_with(kBytecodeMagic) ? parse_bytecode : parse_text;
  if (failed(read(request, *module->getBody(), config)) || failed(verify(*module))) return {};
  return module;
}

Module isolate_entry(ModuleOp module) {
  Function entry = find_entry(module);
  if (!entry) return {};
  Module isolated = ModuleOp::create(module.getLoc());
  Function function = entry.cloneWithoutRegions();
  isolated->push_back(function);
  Block& body = *function.addEntryBlock();
  const FailureOr<SmallVector<Value>> results = Inliner(body).copy(entry, body.getArguments());
  if (failed(results)) return {};
  OpBuilder builder = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(builder, entry.front().back().getLoc(), results.value_or(SmallVector<Value>{}));

  llvm::for_each(body.getArguments(), use_storage_type);
  for (Operation& op : body) {
    llvm::for_each(op.getResults(), use_storage_type);
    if (isa<ops::ConstOp, arith::ConstantOp>(op) && failed(make_dense(op))) return {};
  }
  return isolated;
}

}  // namespace hexlane::mlir_import

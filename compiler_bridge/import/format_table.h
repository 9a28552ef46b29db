#pragma once

#include <memory>

#include "compiler_bridge/import/import.h"
#include "isa/support/files.h"

// Every format that hexlane reads. Each has a row here, and defines the functions that its row names.
namespace hexlane {

struct ModelFile {
  const std::string& path;
  FileBytes parts;
  const ImportOptions& options;
  const Machine& machine;
  mutable std::shared_ptr<const Bytes> whole;
  mutable std::optional<std::string> decoded;

  static constexpr int64_t kSignatureBytes = 16;

  Bytes signature() const { return parts.start(kSignatureBytes); }
  const std::shared_ptr<const Bytes>& contents() const { return whole ? whole : whole = parts.whole(); }
  const Bytes& bytes() const { return *contents(); }
  const std::string& text() const { return decoded ? *decoded : decoded.emplace(decode_text(bytes(), path)); }
};

// Strongest first. The contents decide where they can, and the name settles the rest, such as a file that is
// cut short. kOwnName is for text that may quote the keywords of any other format.
enum class Evidence : uint8_t { kSignature, kOwnName, kKeywords, kName, kGuess };

struct FileFormat {
  std::string_view description;  // For the list of what hexlane reads; empty to be left out of it.
  std::string_view suffixes;     // Separated by spaces.
  Evidence by_contents = Evidence::kSignature;
  bool (*looks_like)(const ModelFile&) = nullptr;
  Source (*read)(const ModelFile&) = nullptr;
  std::string_view operators_table;  // Its name in the docs.
  std::vector<SourceOperator> (*operators)() = nullptr;
  ImportedGraph::Floats floats = ImportedGraph::Floats::kConverted;
  Evidence by_name = Evidence::kName;
  bool has_weights_file = false;
};

namespace onnx_import {
bool looks_like_model(const ModelFile& file);
Source read_model(const ModelFile& file);
std::vector<SourceOperator> operators();
}  // namespace onnx_import

namespace tflite {
bool looks_like_model(const ModelFile& file);
Source read_model(const ModelFile& file);
std::vector<SourceOperator> operators();
}  // namespace tflite

namespace tosa {
bool looks_like_flatbuffer(const ModelFile& file);
Source read_flatbuffer(const ModelFile& file);
bool looks_like_mlir(const ModelFile& file);
Source read_mlir(const ModelFile& file);
bool looks_like_json(const ModelFile& file);
[[noreturn]] Source refuse_json(const ModelFile& file);
std::vector<SourceOperator> operators();
}  // namespace tosa

namespace qnn {
bool looks_like_model(const ModelFile& file);
Source read_model(const ModelFile& file);
std::vector<SourceOperator> operators();
}  // namespace qnn

namespace layer_list {
bool looks_like_model(const ModelFile& file);
Source read_model(const ModelFile& file);
}  // namespace layer_list

namespace programs {
bool looks_like_hlx(const ModelFile& file);
Source read_hlx(const ModelFile& file);
bool looks_like_pte(const ModelFile& file);
Source read_pte(const ModelFile& file);
bool looks_like_assembly(const ModelFile& file);
Source read_assembly(const ModelFile& file);
}  // namespace programs

namespace nnapi {
std::vector<SourceOperator> operators();
}  // namespace nnapi

// Of two rows with evidence that is as strong, the earlier one wins.
inline constexpr FileFormat kFileFormats[] = {
    {"ONNX", ".onnx", Evidence::kSignature, onnx_import::looks_like_model, onnx_import::read_model,
     "onnx operators", onnx_import::operators},
    {"TFLite", ".tflite", Evidence::kSignature, tflite::looks_like_model, tflite::read_model,
     "tflite operators", tflite::operators},
    // TOSA defines its arithmetic by the types that it declares.
    {"a TOSA flatbuffer", ".tosa", Evidence::kSignature, tosa::looks_like_flatbuffer, tosa::read_flatbuffer,
     "tosa operators", tosa::operators, ImportedGraph::Floats::kAsDeclared},
    {.description = "MLIR",
     .suffixes = ".mlir .mlirbc",
     .by_contents = Evidence::kKeywords,
     .looks_like = tosa::looks_like_mlir,
     .read = tosa::read_mlir,
     .floats = ImportedGraph::Floats::kAsDeclared},
    {"", "", Evidence::kKeywords, tosa::looks_like_json, tosa::refuse_json},
    {.description = "a QNN .cpp or _net.json",
     .suffixes = ".cpp .json",
     .by_contents = Evidence::kKeywords,
     .looks_like = qnn::looks_like_model,
     .read = qnn::read_model,
     .operators_table = "qnn operators",
     .operators = qnn::operators,
     .has_weights_file = true},
    {"a layer list", ".csv", Evidence::kGuess, layer_list::looks_like_model, layer_list::read_model},
    {"a program (.hlx, .pte)", ".hlx", Evidence::kSignature, programs::looks_like_hlx, programs::read_hlx},
    {"", ".pte", Evidence::kSignature, programs::looks_like_pte, programs::read_pte},
    {.description = "assembly (.s)",
     .suffixes = ".s .S",
     .by_contents = Evidence::kGuess,
     .looks_like = programs::looks_like_assembly,
     .read = programs::read_assembly,
     .by_name = Evidence::kOwnName},
    // NNAPI's models come through its calls, and never in a file.
    {.operators_table = "nnapi operators", .operators = nnapi::operators}};

}  // namespace hexlane

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler_bridge/import/import.h"

// A model as NNAPI's calls state it.
namespace hexlane::nnapi {

// The numbers are the ABI's.
enum OperandCode : int32_t {  // NOLINT(performance-enum-size): extensions add codes of their own.
  kFloat32,
  kInt32,
  kUint32,
  kTensorFloat32,
  kTensorInt32,
  kTensorQuant8Asymm,
  kBool,
  kTensorQuant16Symm,
  kTensorFloat16,
  kTensorBool8,
  kFloat16,
  kTensorQuant8SymmPerChannel,
  kTensorQuant16Asymm,
  kTensorQuant8Symm,
  kTensorQuant8AsymmSigned,
  kModelReference,
  kOemScalar = 10000,
  kTensorOemByte
};
inline constexpr int32_t kOemOperation = 10000;
inline constexpr int kExtensionShift = 16;  // Above a code's low bits: 1 + its place in Model::extensions.

struct Operand {
  int32_t code = kFloat32;
  DataType type = DataType::kF32;
  bool is_tensor = false;
  Shape shape;  // A size of 0 is not known yet, and neither is a tensor's rank if there are none.
  double scale = 0;
  int64_t zero_point = 0;
  std::vector<double> channel_scales;
  int64_t channel_axis = 0;
  std::optional<Blob> value;
  bool is_omitted = false;

  // Refuses a code, scale or zero point that NNAPI does not allow.
  static Operand of(int32_t code, Shape shape, double scale, int64_t zero_point,
                    std::optional<DataType> of_extension);

  bool has_known_shape() const;
  int64_t bytes() const { return byte_size(type, element_count(shape)); }
  bool has_any_size() const { return code == kOemScalar; }
  graph::Format format() const;
};

struct Operation {
  int32_t code;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

struct Model {
  std::vector<Operand> operands;
  std::vector<Operation> operations;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  std::vector<std::string> extensions;
};

// Refuses an unknown operation, and one that hexlane runs whose operands are not of the documented kinds.
void check_operation(const Model& model, const Operation& operation);

// The operations in an order in which they can run. Refuses a model in which there is none.
std::vector<size_t> running_order(const Model& model);

struct Translation {
  ImportedGraph imported;
  std::vector<bool> is_supported;  // For each operation.
};

// Every input's shape must be known. The graph has the inputs that are not omitted, and all the outputs.
Translation translate(const Model& model, const OpPackages& packages);

}  // namespace hexlane::nnapi

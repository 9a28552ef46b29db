#pragma once

#include "isa/support/file_bytes.h"

// Protobuf copies all that it parses, and nearly all of a model is weights. So they are cut out beforehand.
namespace hexlane::onnx_import {

struct FilePlace {
  FileBytes file;
  int64_t offset;
  int64_t size;
};

// Stands in a TensorProto for each large raw_data or float_data that was cut out. ONNX has no such field.
struct BulkMark {
  static constexpr int kField = 2000;

  int64_t field;
  int64_t offset;
  int64_t size;
};

// The ModelProto with those marks. What is not well formed stays as it is, for protobuf to refuse.
Bytes without_bulk_data(const FileBytes& model);

}  // namespace hexlane::onnx_import

#pragma once

#include "compiler_bridge/import/flatbuffer_table.h"
#include "compiler_bridge/import/import.h"
#include "compiler_bridge/import/tosa/stored_names.h"

namespace hexlane::tosa {

struct StoredOperator {
  Operation operation;  // Without attributes.
  uint32_t code = 0;
  uint8_t attributes_code = 0;
  FlatTable attributes;  // Absent if that code is 0.

  // Refuses a table of another kind than this.
  const FlatTable& attributes_of_kind(uint32_t wanted) const;
};

// What the schemas have in common: a graph's values, and its operators in an order in which they can run.
struct StoredBlock {
  Model model;  // Without operations. The sizes of its inputs and constants are known.
  std::vector<StoredOperator> operators;
};

StoredBlock read_block(const FlatTable& table, Schema schema, const ImportOptions& options);

// The elements of a constant as a file packs them, in the form of Value::data.
Bytes unpack(std::span<const uint8_t> stored, Type type, int64_t count);

// Each adds an operator to a model, as the operations of TOSA 1.0 that it stands for.
void add_operator_1(Model& model, const StoredOperator& stored);
void add_operator_080(Model& model, const StoredOperator& stored);

}  // namespace hexlane::tosa

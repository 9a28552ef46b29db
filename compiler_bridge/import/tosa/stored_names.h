#pragma once

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/import/tosa/model.h"

namespace hexlane::tosa {

// The two families of flatbuffer, which number their operators and types differently. 1.1 extends 1.0.
enum class Schema : uint8_t { k080, k1 };

// A number that the schema does not have gives a name such as OPERATOR_200.
std::string operator_name(Schema schema, uint32_t code);
std::string stored_type_name(Schema schema, uint32_t code);

// The word at `code` in a list that is separated by spaces and starts at 1, or `prefix` and the number.
std::string enum_name(std::string_view words, uint32_t code, std::string_view prefix = "");

// For acc_type, which spells a type in capitals.
std::string accumulator_name(std::string_view type);

inline constexpr std::string_view kResizeModes = "NEAREST_NEIGHBOR BILINEAR";

// The row of a table whose `operators` include this one, or null.
template <typename Table>
const typename Table::value_type* row_for(const Table& table, std::string_view type) {
  const auto row =
      std::ranges::find_if(table, [&](const auto& one) { return is_one_of(type, one.operators); });
  return row == table.end() ? nullptr : &*row;
}

}  // namespace hexlane::tosa

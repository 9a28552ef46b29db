#pragma once

#include "compiler_bridge/import/tosa/model.h"

namespace hexlane::tosa {

// The shape of a value whose rank is not yet known.
inline const std::vector<int64_t> kUnranked{INT64_MIN};

// Refuses sizes that are unknown, below 1 or past hexlane's limits.
void check_sizes(const Value& value);

// Appends an operation whose inputs have known sizes, and works out those that its results leave open. It
// does not judge the operation, which check_operation() does with the sizes filled in.
void append_operation(Model& model, Operation operation);

// Refuses a number that the type cannot hold; `name` says what the numbers are.
size_t add_constant(Model& model, std::string name, Type type, const std::vector<int64_t>& numbers);

}  // namespace hexlane::tosa

#include "compiler_bridge/import/tosa/operation_view.h"

#include <functional>

#include "isa/number_formats.h"
#include "isa/support/integers.h"

namespace hexlane::tosa {
namespace {

template <typename Stored, typename Result, typename Convert = std::identity>
std::vector<Result> elements_of(const Value& value, Convert convert = {}) {
  if (!value.data) refuse("'{}' must be a constant", value.name);
  const Bytes& bytes = *value.data;
  std::vector<Result> elements(bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = convert(load_as<Stored>(bytes.data() + i * sizeof(Stored)));
  }
  return elements;
}

}  // namespace

std::string_view type_name(const Value& value) {
  return value.type == Type::kOther ? value.other_type : kTypeNames.at(static_cast<size_t>(value.type));
}

std::vector<int64_t> integers_of(const Value& value) {
  if (value.has_64_bits) return elements_of<int64_t, int64_t>(value);
  switch (value.type) {
    case Type::kBool:
    case Type::kInt4:
    case Type::kInt8: return elements_of<int8_t, int64_t>(value);
    case Type::kInt16: return elements_of<int16_t, int64_t>(value);
    case Type::kInt32: return elements_of<int32_t, int64_t>(value);
    case Type::kInt48:
    case Type::kShape: return elements_of<int64_t, int64_t>(value);
    default: refuse("'{}' must hold integers, not {}", value.name, type_name(value));
  }
}

std::vector<double> reals_of(const Value& value) {
  if (value.type == Type::kFp16) return elements_of<uint16_t, double>(value, half_to_float);
  if (value.type == Type::kFp32) return elements_of<float, double>(value);
  const std::vector<int64_t> integers = integers_of(value);
  return {integers.begin(), integers.end()};
}

}  // namespace hexlane::tosa

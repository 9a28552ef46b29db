#pragma once

#include "compiler_bridge/import/tosa/dynamic_sizes.h"
#include "compiler_bridge/import/tosa/operation_view.h"
#include "compiler_bridge/import/tosa/stored_block.h"

namespace hexlane::tosa {

// One operator of 0.80 on its way to 1.0. Its rule amends the operation, and may put others before or after
// it.
class Upgrade {
 public:
  Upgrade(Model& model, Operation operation, FlatTable table)
      : model_(model), operation_(std::move(operation)), table_(std::move(table)) {}

  const FlatTable& table() const { return table_; }
  int64_t integer(int field) const { return table_.scalar<int32_t>(field); }
  template <typename Stored = int32_t>
  Shape list(int field) const {
    return table_.numbers<Stored, int64_t>(field);
  }
  // Floats of every type are stored as the bytes of an fp32, and are rounded to the input's type here.
  double real(int field, std::string_view name) {
    const Bytes stored = at_place(name, [&] { return unpack(table_.bytes(field), Type::kFp32, 1); });
    const auto number = load_as<float>(stored.data());
    return input().type == Type::kFp16 ? half_to_float(float_to_half(number)) : number;
  }

  // A reference to a value lasts until the next is added.
  Operation& operation() { return operation_; }
  Value& value(size_t index) { return model_.values[index]; }
  Value& input(size_t index = 0) { return value(operation_.inputs[index]); }
  Value& output() { return value(operation_.outputs[0]); }

  void set(const char* name, Attribute attribute) { operation_.attributes[name] = std::move(attribute); }
  size_t constant(const char* name, Type type, const Shape& numbers) {
    return add_constant(model_, name, type, numbers);
  }
  void add_operand(const char* name, Type type, const Shape& numbers) {
    operation_.inputs.push_back(constant(name, type, numbers));
  }

  // Each of these gives a value that is computed from another.
  size_t apply(const char* type, std::vector<size_t> inputs, Type result_type) {
    const size_t result = new_value(result_type);
    append_operation(model_, {type, value(result).name, operation_.place, std::move(inputs), {result}});
    return result;
  }
  size_t with_number(const char* type, size_t source, int64_t number) {
    const size_t scalar = constant(type, Type::kInt32, {number});
    value(scalar).shape.assign(value(source).shape.size(), 1);
    return apply(type, {source, scalar}, Type::kInt32);
  }
  size_t cast(size_t source, Type type) {
    return value(source).type == type ? source : apply("CAST", {source}, type);
  }
  size_t reshaped(size_t source, const Shape& shape) {
    if (!value(source).data)
      return apply("RESHAPE", {source, constant("shape", Type::kShape, shape)}, value(source).type);
    model_.values.push_back(value(source));
    model_.values.back().shape = shape;
    return model_.values.size() - 1;
  }

  // Appends the operation with a result of its own, for steps that end in conclude().
  size_t run_into(Type type) {
    Operation first = operation_;
    const size_t result = new_value(type);
    first.outputs = {result};
    append_operation(model_, std::move(first));
    return result;
  }
  void conclude(const char* type, std::vector<size_t> inputs) {
    operation_ = {type, fmt::format("{}/{}", operation_.name, type), operation_.place, std::move(inputs),
                  operation_.outputs};
  }

 private:
  size_t new_value(Type type) {
    model_.values.push_back(
        {.name = fmt::format("{}/{}", operation_.name, ++steps_), .type = type, .shape = kUnranked});
    return model_.values.size() - 1;
  }

  Model& model_;
  Operation operation_;
  FlatTable table_;
  int steps_ = 0;
};

// How many values an integer type of up to 16 bits has; 0 for another type.
constexpr int64_t narrow_range(Type type) {
  if (type == Type::kInt8) return 1 << 8;
  return type == Type::kInt16 ? 1 << 16 : 0;
}

inline size_t zero_extended(Upgrade& op, size_t source) {
  const int64_t mask = narrow_range(op.value(source).type) - 1;
  return op.with_number("BITWISE_AND", op.cast(source, Type::kInt32), mask);
}

void upgrade_rescale(Upgrade& op);

}  // namespace hexlane::tosa

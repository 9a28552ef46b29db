#include "compiler_bridge/import/tosa/rules.h"

#include <algorithm>

#include "compiler_bridge/import/tosa/tosa.h"

namespace hexlane::tosa {
namespace {

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto& part : {product_rules(), reduction_rules(), element_rules(), move_rules()})
      all.insert(all.end(), part.begin(), part.end());
    std::ranges::sort(all, {}, &Rule::type);
    return all;
  }();
  return rules;
}

std::string_view why_unsupported(std::string_view type) {
  if (type == "COND_IF" || type == "WHILE_LOOP") return "hexlane runs no control flow (EXT-CONTROLFLOW)";
  if (type.starts_with("VARIABLE")) return "hexlane keeps no variables between runs (EXT-VARIABLE)";
  if (type == "FFT2D" || type == "RFFT2D") return "hexlane has no Fourier transforms (EXT-FFT)";
  return "it is not an operator of TOSA 1.0";
}

}  // namespace

Format format_of(const Value& value) {
  switch (value.type) {
    case Type::kBool: return {DataType::kBool};
    case Type::kInt4:
    case Type::kInt8: return {DataType::kI8};
    case Type::kInt16: return {DataType::kI16};
    case Type::kInt32: return {value.has_64_bits ? DataType::kI64 : DataType::kI32};
    case Type::kInt48: return {DataType::kI64};
    case Type::kFp16: return {DataType::kF16};
    case Type::kFp32: return {DataType::kF32};
    case Type::kShape: refuse("'{}' is a shape, which can only be a constant operand", value.name);
    case Type::kOther: break;
  }
  refuse("'{}' has the type {}, which is not supported", value.name, value.other_type);
}

Format as_unsigned(Format format) {
  if (format.type == DataType::kI8) format.type = DataType::kU8;
  if (format.type == DataType::kI16) format.type = DataType::kU16;
  if (format.type == DataType::kI32) format.type = DataType::kU32;
  if (format.type == DataType::kI64) format.type = DataType::kU64;
  return format;
}

graph::Node origin_of(const Operation& operation) {
  return {.name = operation.name, .sources = {operation.name}, .place = operation.place};
}

TensorId Call::tensor_as(size_t index, const Format& format) const {
  return builder_.relabel(operands_(index).tensor, format);
}

std::vector<TensorId> Call::tensors() const {
  std::vector<TensorId> all(input_count());
  for (size_t index = 0; index < all.size(); ++index) all[index] = tensor(index);
  return all;
}

Format Call::centred(Format format, size_t zero_point) const {
  if (format.is_float()) return format;
  int64_t zero = integers(zero_point).at(0);
  if (info(format.type).min == 0) zero &= info(format.type).max;
  if (zero != 0) format.encoding = Encoding{.scale = 1, .zero_point = zero};
  return format;
}

TensorId Call::centred_tensor(size_t index, size_t zero_point) const {
  return tensor_as(index, centred(format_of(input(index)), zero_point));
}

Translated Call::join(OpenSum sum) const {
  sum.origin.sources.push_back(operation().name);
  builder_.at(sum.origin);
  const TensorId result = sum.build(sum.product);
  return {result, std::move(sum)};
}

bool Call::ignores_nans() const {
  return is_float(input().type) && has_attribute("nan_mode") && word("nan_mode") == "IGNORE";
}

TensorId Call::replace_nans(TensorId x, TensorId replacement) const {
  const TensorId is_nan = builder_.apply(graph::Unary{graph::Unary::Kind::kIsNan}, {x});
  return builder_.apply(graph::Select{}, {is_nan, replacement, x});
}

Shape Call::every_other(const std::vector<int64_t>& pairs, size_t first) {
  Shape entries(pairs.size() / 2);
  for (size_t axis = 0; axis < entries.size(); ++axis) entries[axis] = pairs[2 * axis + first];
  return entries;
}

const Rule& rule_for(std::string_view type) {
  const auto rule = std::ranges::find(all_rules(), type, &Rule::type);
  if (rule == all_rules().end()) refuse("{} is not supported: {}", type, why_unsupported(type));
  return *rule;
}

std::vector<SourceOperator> operators() {
  std::vector<SourceOperator> list{{"CONST", ""}, {"CONST_SHAPE", ""}};
  list.reserve(list.size() + all_rules().size());
  for (const Rule& rule : all_rules()) list.push_back({std::string(rule.type), std::string(rule.limits)});
  std::ranges::sort(list, {}, &SourceOperator::name);
  return list;
}

}  // namespace hexlane::tosa

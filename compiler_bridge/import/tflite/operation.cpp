#include "compiler_bridge/import/tflite/operation.h"

#include <algorithm>
#include <cmath>

#include "compiler_bridge/compose/lists.h"
#include "isa/support/error.h"

namespace hexlane::tflite {

Values::Values(Driver& driver, const Subgraph& subgraph)
    : driver_(driver),
      subgraph_(subgraph),
      ids_(subgraph.tensors.size()),
      integers_(subgraph.tensors.size()),
      is_unknown_(subgraph.tensors.size()) {}

TensorId Values::get(int64_t index) {
  std::optional<TensorId>& id = ids_.at(index);
  if (id) return *id;
  if (const auto integers = integers_[index])
    return id.emplace(builder_.convert(*integers, {DataType::kF32}));
  if (is_unknown_[index]) throw CannotBeJudged();
  const ModelTensor& tensor = stated(index);
  if (tensor.data.empty() && !tensor.is_variable && !tensor.sparsity && tensor.unsupported.empty())
    refuse("tensor '{}' has no data, and no earlier operator computes it", tensor.name);
  if (tensor.is_variable && tensor.data.empty())
    builder_.assume("The model's state starts at zero, and is not kept after the run.");
  return id.emplace(builder_.constant(constant_of(tensor)));
}

void Values::set(int64_t index, TensorId id) {
  ids_.at(index) = id;
  integers_[index].reset();
}

void Values::set_dequantised(int64_t index, TensorId integers) {
  // Wider integers take no less memory than fp16, and the matrix unit cannot multiply them by floats.
  const graph::Tensor& tensor = builder_.tensor(integers);
  if (tensor.is_constant && info(tensor.type).bits <= 8) {
    integers_.at(index) = integers;
  } else {
    set(index, builder_.convert(integers, {DataType::kF32}));
  }
}

TensorId Operation::input(size_t at) const {
  const std::optional<TensorId> integers = at == weights_input_ ? integers_behind(at) : std::nullopt;
  return integers ? *integers : values_.get(input_index(at));
}

int64_t Operation::input_index(size_t at) const {
  if (!has_input(at)) refuse("its input {} is missing", at);
  return op_.inputs[at];
}

const ModelTensor& Operation::intermediate(size_t at) const {
  if (at >= op_.intermediates.size()) refuse("its intermediate tensor {} is missing", at);
  return values_.stated(op_.intermediates[at]);
}

std::vector<TensorId> Operation::inputs() const {
  std::vector<TensorId> ids;
  for (size_t at = 0; at < input_count(); ++at) {
    if (!stated_input(at).is_empty()) ids.push_back(input(at));
  }
  if (ids.empty()) refuse("it has no input");
  return ids;
}

std::optional<std::vector<double>> Operation::known_values(size_t at) const {
  if (stated_input(at).is_empty()) return std::vector<double>{};
  const TensorId id = input(at);
  const graph::Tensor& tensor = builder.tensor(id);
  if (tensor.data) return graph::decode(tensor.type, tensor.data->bytes(), tensor.elements());
  const std::optional<Bytes> given = values_.given(id);
  if (!given) return std::nullopt;
  builder.assume(
      fmt::format("The program is made for the given value of input '{}', and takes no other.", tensor.name));
  return graph::decode(tensor.type, *given, tensor.elements());
}

std::vector<double> Operation::numbers(size_t at, std::optional<size_t> count) const {
  const std::optional<std::vector<double>> values = known_values(at);
  const std::string& name = stated_input(at).name;
  if (!values) refuse("its input {}, '{}', must be a constant or be given with --input", at, name);
  if (count && values->size() != *count)
    refuse("its input {}, '{}', has {} elements, and must have {}", at, name, values->size(), *count);
  return *values;
}

Whole Operation::whole(size_t at) const {
  numbers(at, 1);
  const TensorId id = input(at);
  const graph::Tensor& tensor = builder.tensor(id);
  if (tensor.format().is_float()) refuse("its input {} must hold an integer", at);
  const Bytes stored = tensor.data ? tensor.data->bytes() : values_.given(id).value_or(Bytes());
  return load_whole(tensor.type, stored.data(), 0);
}

Shape Operation::integers(size_t at, std::optional<size_t> count) const {
  constexpr double kBeyondAnySize = 0x1p40;
  const std::vector<double> values = numbers(at, count);
  if (info(type_from_code(stated_input(at).type_code)).is_float)
    refuse("its input {} must hold integers", at);
  return each_of(values, [&](double value) {
    return static_cast<int64_t>(std::clamp(value, -kBeyondAnySize, kBeyondAnySize));
  });
}

const FlatTable& Operation::options() const {
  ensure(options_code_ != 0, "a rule that reads options names their table");
  if (op_.options.is_present() && op_.options_code != options_code_)
    refuse("its options are those of another operator");
  return op_.options;
}

Limits Operation::activation(int field) const {
  enum Activation : uint8_t { kFusedTanh = 4, kSignBit };
  const auto code = options().scalar<uint8_t>(field);
  if (code == 0) return {};
  if (code == kFusedTanh || code == kSignBit)
    refuse("a fused {} is not supported", code == kSignBit ? "SIGN_BIT" : "TANH");
  const auto [lowest, highest] = common::activation_bounds(code);
  return limits_of(result(), lowest, highest);
}

Limits limits_of(const Format& format, double lowest, double highest) {
  if (!is_scaled(format)) return {lowest, highest};
  const auto stored = [&](double real) {
    const float steps = std::round(static_cast<float>(real) / static_cast<float>(format.scale()));
    return steps + static_cast<double>(format.zero_point());
  };
  Limits limits;
  if (stored(lowest) > static_cast<double>(info(format.type).min)) limits.lowest = stored(lowest);
  if (stored(highest) < static_cast<double>(info(format.type).max)) limits.highest = stored(highest);
  return limits;
}

TensorId plain(GraphBuilder& builder, TensorId x) {
  return builder.tensor(x).encodings.empty() ? x : builder.relabel(x, {builder.format(x).type});
}

TensorId stored_as(GraphBuilder& builder, TensorId x, const Format& format) {
  const DataType type = builder.format(x).type;
  if (type != format.type) refuse("it has {} where it needs {}", info(type).name, info(format.type).name);
  return builder.relabel(x, format);
}

TensorId weights_for_floats(const Operation& op, size_t input) {
  const std::optional<TensorId> integers = op.integers_behind(input);
  return integers ? *integers : weights_for_floats(op.builder, op.input(input));
}

TensorId weights_for_floats(GraphBuilder& builder, TensorId weights) {
  const Format format = builder.format(weights);
  if (format.is_plain()) refuse("its weights '{}' have no scale", builder.tensor(weights).name);
  if (format.is_quantised()) {
    builder.assume("Float activations meet quantised weights as they are; LiteRT would quantise them first.");
  }
  // The first dynamic-range files called their signed bytes UINT8.
  if (format.type == DataType::kU8)
    weights = builder.relabel(weights, {DataType::kI8, Encoding{format.scale(), 0}});
  return format.is_quantised() ? weights : builder.convert(weights, {DataType::kF32});
}

}  // namespace hexlane::tflite

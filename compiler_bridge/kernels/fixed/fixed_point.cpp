// A formula runs as stages, each of which ends where the graph rounds a value. So joining nodes into one loop
// saves their loads and stores, and leaves their results as they were.

#include <algorithm>

#include "compiler_bridge/graph/kinds.h"
#include "compiler_bridge/kernels/elements/arithmetic.h"
#include "compiler_bridge/kernels/fixed/fixed_stage.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kLongestPeriod = 8192;
constexpr int64_t kMostConstantVectors = 14;  // Each takes a register.
constexpr double kPacketsToStoreAndLoad = 0.5;

// The last axes of the result, within which a tensor goes through all of its values.
Shape period_of(const graph::Tensor& tensor, const Shape& result) {
  const Shape shape = graph::with_rank(tensor.shape, result.size());
  const auto first = std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) - shape.begin();
  return {result.begin() + first, result.end()};
}

// The constant's stored values over a period, which is at least its own.
ByChannel over_period(const graph::Tensor& constant, const Shape& period) {
  const Shape padded = graph::with_rank(constant.shape, period.size());
  const Shape shape(padded.end() - std::ssize(period), padded.end());
  const std::vector<double> values =
      graph::decode(constant.type, constant.contents().bytes(), constant.elements());
  const Shape strides = dense_strides(shape);
  ByChannel expanded(element_count(period));
  Shape index(period.size());
  for (double& value : expanded) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < period.size(); ++axis) offset += index[axis] % shape[axis] * strides[axis];
    value = values[offset];
    next_index(index, period);
  }
  return expanded;
}

// The one format in which the steps read each value, which for a step must be its own.
std::optional<std::vector<graph::Format>> formats_read(const Arithmetic& work) {
  std::vector<std::optional<graph::Format>> read(work.inputs.size());
  for (const graph::Formula::Step& step : work.formula.steps) {
    for (size_t at = 0; at < step.arguments.size(); ++at) {
      std::optional<graph::Format>& known = read[step.arguments[at]];
      if (known.value_or(step.read_as[at]) != step.read_as[at]) return std::nullopt;
      known = step.read_as[at];
    }
    read.emplace_back(step.format);
  }
  std::vector<graph::Format> formats(read.size());
  std::ranges::transform(read, formats.begin(), [](auto format) { return format.value_or(graph::Format{}); });
  return formats;
}

// Rounding before a clamp to the same format is the same as rounding after it.
bool only_feeds_a_clamp(std::span<const graph::Formula::Step> steps, size_t value) {
  if (steps.size() < 2 || steps[1].format != steps[0].format || steps[1].arguments[0] != value) return false;
  const auto* next = std::get_if<graph::Unary>(&steps[1].function);
  return next != nullptr && graph::clamp_bounds(*next) &&
         std::ranges::none_of(steps.subspan(2), [&](const auto& step) {
           return std::ranges::count(step.arguments, value) > 0;
         });
}

// `types` are those of the stored values; each stage adds its result's. Empty if some step has no fixed form.
std::vector<SharedStage> make_stages(const graph::Formula& formula, std::vector<FixedSum> values,
                                     std::vector<DataType>& types, bool is_steady) {
  std::set<int32_t> constants;
  const size_t channels = values[0].constant.size();
  std::vector<SharedStage> stages;
  for (std::span steps(formula.steps); !steps.empty(); steps = steps.subspan(1)) {
    const graph::Format& format = steps[0].format;
    const std::optional<FixedSum> sum = as_fixed_sum(steps[0], values, is_steady);
    if (!sum) return {};
    if (format.type == DataType::kF32 ||
        (format.is_quantised() && only_feeds_a_clamp(steps, values.size()))) {
      values.push_back(*sum);
      continue;
    }
    if (!format.is_quantised() || sum->is_constant() ||
        info(format.type).bits != info(formula.steps.back().format.type).bits)
      return {};
    const FixedSum stored = *sum * ByChannel(1 / format.scale(), channels) +
                            ByChannel(static_cast<double>(format.zero_point()), channels);
    SharedStage stage = make_byte_line(stored, format.type, types, is_steady);
    if (!stage) stage = make_word_stage(stored, format.type, is_steady, constants);
    if (!stage) return {};
    stages.push_back(std::move(stage));
    values.push_back(FixedSum::of_input(types.size(), format, channels));
    types.push_back(format.type);
  }
  return stages;
}

LaneFunction in_turn(const std::vector<SharedStage>& stages, const std::vector<DataType>& types,
                     KernelBuilder& builder, Address table) {
  std::vector<LaneFunction> functions;
  functions.reserve(stages.size());
  for (const SharedStage& stage : stages) {
    functions.push_back(stage->prepare(builder, table, types));
    table = table + stage->constant_vectors() * builder.vector_bytes();
  }
  return [functions](std::span<const Vector> inputs) {
    std::vector<Vector> stored(inputs.begin(), inputs.end());
    stored.reserve(inputs.size() + functions.size());
    for (const LaneFunction& function : functions) stored.push_back(function(stored));
    return stored.back();
  };
}

}  // namespace

std::optional<LaneProgram> in_fixed_point(const Arithmetic& work) {
  const graph::Format& result = work.result();
  const auto formats = formats_read(work);
  if (!formats || !result.is_quantised() || (info(result.type).bits != 8 && info(result.type).bits != 16))
    return std::nullopt;

  // Constants with a short period become multipliers. It may span several axes if all else is one long run.
  const int64_t elements = element_count(work.shape);
  const auto has_short_period = [&](const graph::Tensor& input) {
    return input.is_constant && element_count(period_of(input, work.shape)) <= kLongestPeriod;
  };
  const bool is_one_run = std::ranges::all_of(work.inputs, [&](graph::TensorId id) {
    const graph::Tensor& input = work.graph.tensors[id];
    return has_short_period(input) || input.elements() == elements;
  });
  const auto is_multiplier = [&](const graph::Tensor& input) {
    return has_short_period(input) && (is_one_run || period_of(input, work.shape).size() < 2);
  };
  Shape period;
  for (size_t at = 0; at < work.inputs.size(); ++at) {
    const Shape own = period_of(work.input(at), work.shape);
    if (is_multiplier(work.input(at)) && own.size() > period.size()) period = own;
  }
  const int64_t channels = element_count(period);

  const bool is_steady = work.graph.has_made_up_scales();
  LaneProgram program{.shape = work.shape, .form = LaneForm::kAsStored};
  std::vector<DataType> types;
  std::vector<FixedSum> inputs;
  for (size_t at = 0; at < work.inputs.size(); ++at) {
    const graph::Format& format = (*formats)[at];
    if (is_multiplier(work.input(at))) {
      inputs.push_back({over_period(work.input(at), period)});
      for (double& value : inputs.back().constant) value = format.real(value);
      if (is_steady && format.is_float() &&
          std::abs(inputs.back().constant).max() >= graph::kLeastMaskingConstant)
        return std::nullopt;
      continue;
    }
    if (!format.is_quantised() || info(format.type).bits != info(result.type).bits) return std::nullopt;
    inputs.push_back(FixedSum::of_input(types.size(), format, channels));
    types.push_back(format.type);
    program.inputs.push_back(work.inputs[at]);
  }
  const std::vector<SharedStage> stages = make_stages(work.formula, std::move(inputs), types, is_steady);
  int64_t constant_vectors = 0;
  program.packets = kPacketsToStoreAndLoad;
  for (const SharedStage& stage : stages) {
    constant_vectors += stage->constant_vectors();
    program.packets += stage->packets() - kPacketsToStoreAndLoad;
  }
  if (stages.empty() || constant_vectors > kMostConstantVectors) return std::nullopt;

  const int64_t lanes = work.machine.vector.bytes / byte_size(result.type);
  const int64_t columns = channels * (is_one_run ? rows_to_join(elements / channels, channels, lanes) : 1);
  for (int64_t first = 0; first < columns; first += lanes) {
    for (const SharedStage& stage : stages)
      stage->append_constants(program.table, first, work.machine.vector.bytes);
  }
  program.table_per_chunk = std::ssize(program.table) / ceil_div(columns, lanes);
  if (is_one_run && !program.table.empty()) program.shape = {elements / columns, columns};
  program.unroll = unroll_for(program.packets);
  program.prepare = [stages, types](KernelBuilder& builder, Address table) {
    return in_turn(stages, types, builder, table);
  };
  return program;
}

}  // namespace hexlane::kernels

#include <algorithm>

#include "sim/nnapi/handles.h"

namespace hexlane::nnapi {
namespace {

constexpr size_t kMostProgramsKept = 16;

bool has_known_inputs(const Model& model) {
  return std::ranges::all_of(model.inputs,
                             [&](uint32_t input) { return model.operands[input].has_known_shape(); });
}

Translation with_guess(const ModelState& state, int64_t size, size_t rank) {
  Model model = state.model;
  for (const uint32_t input : model.inputs) {
    Operand& operand = model.operands[input];
    if (operand.is_tensor && operand.shape.empty()) operand.shape.resize(rank);
    std::ranges::replace(operand.shape, 0, size);
  }
  return translate(model, state.settings.packages);
}

}  // namespace

Translation judge(const ModelState& state) {
  Translation best = with_guess(state, 1, 4);
  for (const size_t rank : {4, 2}) {
    if (has_known_inputs(state.model) || best.imported.problems.empty()) break;
    Translation other = with_guess(state, 64, rank);
    if (other.imported.problems.size() < best.imported.problems.size()) best = std::move(other);
  }
  return best;
}

Shape merged_shape(const Shape& known, const Shape& other) {
  if (known.empty() || other.empty()) return known.empty() ? other : known;
  if (!std::ranges::equal(known, other, [](int64_t a, int64_t b) { return a == 0 || b == 0 || a == b; }))
    refuse("dimensions {} contradict {}", to_string(other), to_string(known));
  Shape merged(known.size());
  std::ranges::transform(known, other, merged.begin(), [](int64_t a, int64_t b) { return std::max(a, b); });
  return merged;
}

Operand refined(Operand operand, const ANeuralNetworksOperandType* type) {
  if (type == nullptr) return operand;
  if (type->dimensionCount > 0) need_pointers(type->dimensions);
  if (type->type != operand.code || type->scale != operand.scale || type->zeroPoint != operand.zero_point ||
      type->dimensionCount > (operand.is_tensor ? kMaxRank : 0))
    refuse("its type is not the one that the model gives");
  operand.shape = merged_shape(operand.shape, {type->dimensions, type->dimensions + type->dimensionCount});
  if (operand.has_known_shape()) check_shape(operand.shape);
  return operand;
}

const Operand& CompiledModel::operand(bool is_input, uint32_t index) const {
  const std::vector<uint32_t>& indices = is_input ? source_->model.inputs : source_->model.outputs;
  if (index >= indices.size())
    refuse("the model has no {} {}", is_input ? "input" : "output", static_cast<int32_t>(index));
  return source_->model.operands[indices[index]];
}

// A guess can fail where real sizes would not, so such a model is only refused if no size could help.
void CompiledModel::prepare() {
  const Model& model = source_->model;
  if (!has_known_inputs(model)) {
    std::vector<std::string> problems = judge(*source_).imported.problems;
    std::erase_if(problems, [](const std::string& problem) {
      return !problem.ends_with("is not supported") &&
             problem.find("HEXLANE_OP_PACKAGES") == std::string::npos;
    });
    graph::refuse_problems(problems);
    return;
  }
  std::vector<Operand> inputs(model.inputs.size());
  std::ranges::transform(model.inputs, inputs.begin(), [&](uint32_t input) { return model.operands[input]; });
  for_inputs(inputs);
}

std::shared_ptr<const sim::Model> CompiledModel::for_inputs(const std::vector<Operand>& inputs,
                                                            sim::Request request) {
  std::vector<std::optional<Shape>> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), [](const Operand& input) {
    return input.is_omitted ? std::nullopt : std::optional(input.shape);
  });
  const std::scoped_lock lock(mutex_);
  if (const auto known = programs_.find(shapes); known != programs_.end()) return known->second;
  Model model = source_->model;
  for (size_t at = 0; at < inputs.size(); ++at) model.operands[model.inputs[at]] = inputs[at];
  const bool has_floats = std::ranges::count(model.operands, kTensorFloat32, &Operand::code) > 0;
  const bool follows_values = has_floats && source_->allows_halves;  // They decide what is widened.
  request.model = "NNAPI model";
  if (!follows_values) request.inputs.clear();
  if (has_floats && !source_->allows_halves) request.precision = Precision::kFp32;
  const Settings& settings = source_->settings;
  auto program = std::make_shared<const sim::Model>(
      sim::compile_graph(translate(model, settings.packages).imported, request, settings.machine));
  if (follows_values) return program;
  if (programs_.size() == kMostProgramsKept) programs_.clear();
  return programs_[shapes] = std::move(program);
}

}  // namespace hexlane::nnapi

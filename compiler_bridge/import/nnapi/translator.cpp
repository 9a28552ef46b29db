#include <algorithm>

#include "compiler_bridge/import/driver.h"
#include "compiler_bridge/import/nnapi/call.h"

namespace hexlane::nnapi {
namespace {

constexpr int64_t kLongestOemScalar = 8;

bool is_own(const Operation& operation) {
  return operation.code == kOemOperation || operation.code >> kExtensionShift != 0;
}

// An OEM scalar is an integer with its lowest byte first, and is signed from four bytes on.
double scalar_of(const Call& call, size_t at) {
  const Operand& operand = call.operand(at);
  if (operand.code != kOemScalar || !operand.value) return call.real(at);
  Bytes bytes = operand.value->bytes();
  if (bytes.empty() || std::ssize(bytes) > kLongestOemScalar)
    refuse("input {}, an OEM scalar, must have 1 to {} bytes", at, kLongestOemScalar);
  bytes.resize(kLongestOemScalar, bytes.size() >= sizeof(int32_t) && bytes.back() > INT8_MAX ? UINT8_MAX : 0);
  return static_cast<double>(load_as<int64_t>(bytes.data()));
}

class Translator {
 public:
  Translator(const Model& model, const ImportOptions& options)
      : model_(model), driver_(options), ids_(model.operands.size()) {}

  Translation run() {
    for (size_t at = 0; at < model_.inputs.size(); ++at) {
      const Operand& input = model_.operands[model_.inputs[at]];
      if (!input.is_omitted)
        ids_[model_.inputs[at]] = driver_.add_input(fmt::format("input{}", at), input.shape, input.format());
    }
    std::vector<bool> is_supported(model_.operations.size());
    for (const size_t at : running_order(model_)) is_supported[at] = add(at);
    for (size_t at = 0; !driver_.has_problems() && at < model_.outputs.size(); ++at) {
      const std::string name = fmt::format("output{}", at);
      builder_.at(name).output(tensor(model_.outputs[at]), name);
    }
    return {driver_.finish(), std::move(is_supported)};
  }

 private:
  bool add(size_t index) {
    const Operation& operation = model_.operations[index];
    const std::string type = type_of(operation);
    return driver_.add_node({.type = type,
                             .name = fmt::format("{}_{}", type, index),
                             .place = "the NNAPI model",
                             .subject = fmt::format("operation {} ({})", index, type),
                             .output_count = operation.outputs.size(),
                             .translate = [&] { return apply_rule(operation); },
                             .declared = [&](size_t at) { return declared(operation.outputs[at]); },
                             .define = [&](size_t at, TensorId id) { define(operation.outputs[at], id); },
                             .stand_in = [&](size_t at) { stand_in(operation.outputs[at]); }});
  }

  std::string type_of(const Operation& operation) const {
    const int32_t extension = operation.code >> kExtensionShift;
    return extension == 0
               ? name_of_operation(operation.code)
               : fmt::format("{}:{}", model_.extensions[extension - 1], operation.code & UINT16_MAX);
  }

  TensorId tensor(uint32_t index) {
    std::optional<TensorId>& id = ids_[index];
    if (id) return *id;
    const Operand& operand = model_.operands[index];
    if (!operand.value)
      refuse("operand {} {}", index, operand.is_omitted ? "has no value" : "has no known shape");
    graph::Tensor constant =
        graph::Tensor::of(fmt::format("operand{}", index), operand.format(), operand.shape);
    if (operand.code == kTensorQuant8SymmPerChannel) {
      for (const double scale : operand.channel_scales) constant.encodings.push_back({scale, 0});
      constant.encoded_axis = operand.channel_axis;
    }
    constant.data = operand.value;
    return id.emplace(builder_.constant(std::move(constant)));
  }

  // An OEM operation's first scalar is the operator's code. Other scalars are its parameters, in order.
  std::vector<TensorId> add_own(const Call& call, const Operation& operation) {
    OwnCall own;
    std::vector<double> scalars;
    for (size_t at = 0; at < call.count(); ++at) {
      if (call.operand(at).is_tensor) {
        own.inputs.push_back(call.tensor(at));
      } else {
        scalars.push_back(scalar_of(call, at));
      }
    }
    const bool is_oem = operation.code == kOemOperation;
    if (is_oem && scalars.empty()) refuse("it needs a scalar with the operator's nnapi_code");
    const double code = is_oem ? scalars[0] : operation.code & UINT16_MAX;
    if (is_oem) scalars.erase(scalars.begin());
    const auto is_meant = [&](const OwnOperator& op) {
      return op.nnapi_code && static_cast<double>(*op.nnapi_code) == code &&
             (is_oem ||
              std::ranges::count(op.domains, model_.extensions[(operation.code >> kExtensionShift) - 1]) > 0);
    };
    const std::vector<OwnOperator>& known = driver_.options.packages.operators;
    if (const auto count = std::ranges::count_if(known, is_meant); count != 1)
      refuse("{} operator of the packages in HEXLANE_OP_PACKAGES has the nnapi_code {}",
             count == 0 ? "no" : "more than one", code);
    const OwnOperator& op = *std::ranges::find_if(known, is_meant);
    if (scalars.size() > op.parameters.size())
      refuse("{} has {} parameters, not {}", op.name, op.parameters.size(), scalars.size());
    for (size_t at = 0; at < scalars.size(); ++at) own.parameters[op.parameters[at].name] = scalars[at];
    for (size_t at = 0; at < call.output_count(); ++at) own.declared.push_back(call.result(at));
    return add_own_operator(builder_, op, own);
  }

  std::vector<TensorId> apply_rule(const Operation& operation) {
    const Rule* rule = find_rule(operation.code);
    if (rule == nullptr && !is_own(operation)) refuse("it is not supported");
    for (const auto* indices : {&operation.inputs, &operation.outputs}) {
      for (const uint32_t index : *indices) {
        if (model_.operands[index].code == kTensorQuant8SymmPerChannel && !model_.operands[index].value)
          refuse("operand {} has a scale for each channel, so it must be a constant", index);
      }
    }
    const Call call(builder_, model_, operation, [this](uint32_t index) { return tensor(index); });
    return rule != nullptr ? rule->translate(call).ids : add_own(call, operation);
  }

  DeclaredOutput declared(uint32_t index) const {
    Shape shape = model_.operands[index].shape;
    std::ranges::replace(shape, 0, -1);
    return {fmt::format("operand{}", index), shape.empty() ? std::nullopt : std::optional(shape)};
  }

  void define(uint32_t index, TensorId result) {
    ids_[index] = builder_.convert(result, model_.operands[index].format());
  }

  void stand_in(uint32_t index) {
    const Operand& operand = model_.operands[index];
    if (operand.has_known_shape()) ids_[index] = builder_.placeholder(operand.shape, operand.format());
  }

  const Model& model_;
  Driver driver_;
  graph::GraphBuilder& builder_ = driver_.builder;
  std::vector<std::optional<TensorId>> ids_;
};

}  // namespace

Translation translate(const Model& model, const OpPackages& packages) {
  const ImportOptions options{.packages = packages};
  return Translator(model, options).run();
}

}  // namespace hexlane::nnapi

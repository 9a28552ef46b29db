#include "compiler_bridge/import/tflite/translator.h"

// Keeps FlatBuffers to its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "compiler_bridge/import/tflite/entry_point.h"
#include "compiler_bridge/import/tflite/operation.h"
#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

// Composites can call one another, so these bound what a file unfolds to.
constexpr int kMaxCallDepth = 8;
constexpr int64_t kMaxCalledItems = 1 << 20;
struct UnfoldsTooFar : std::exception {};

const Rule& rule_for(const ModelOperator& op) {
  const auto rule = std::ranges::find(all_rules(), op.type, &Rule::type);
  if (rule == all_rules().end()) refuse("{} is not supported", op.type);
  return *rule;
}

// Converters write a custom operator's attributes as a FlexBuffer map.
std::map<std::string, double> custom_parameters(std::span<const uint8_t> options) {
  std::map<std::string, double> parameters;
  if (options.empty()) return parameters;
  const Bytes aligned(options.begin(), options.end());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &visited) ||
      !flexbuffers::GetRoot(aligned).IsMap())
    refuse("its custom options are not a FlexBuffer map");
  const flexbuffers::Map map = flexbuffers::GetRoot(aligned).AsMap();
  for (size_t at = 0; at < map.size(); ++at) {
    const std::string name = printable(map.Keys()[at].AsKey());
    const flexbuffers::Reference value = map.Values()[at];
    if (!value.IsNumeric() && !value.IsBool()) refuse("its option '{}' is not a number", name);
    parameters[name] = value.AsDouble();
  }
  return parameters;
}

class Translator {
 public:
  Translator(const Model& model, std::string path, const ImportOptions& options)
      : model_(model), path_(std::move(path)), options_(options) {}

  ImportedGraph run() {
    const EntryPoint entry = at_place(path_, [&] { return choose_entry_point(model_, options_.signature); });
    const Subgraph& main = model_.subgraphs[entry.subgraph];
    if (main.outputs.empty()) refuse("{}: the graph has no output", path_);
    for (const std::string& sentence : entry.assumptions) builder_.assume(sentence);
    Values values = values_of(main);
    at_place(path_, [&] { add_inputs(entry.inputs, values); });
    add_operators(main, values, path_, 0);
    for (const Port& port : entry.outputs)
      attempt(path_, [&] { builder_.at(port.name).output(values.get(port.tensor), port.name, port.alias); });
    imported_.signatures = signature_keys(model_);
    imported_.graph = builder_.finish();
    return std::move(imported_);
  }

 private:
  Values values_of(const Subgraph& subgraph) {
    return {builder_, subgraph, [this](TensorId id) -> std::optional<Bytes> {
              const auto input = std::ranges::find(input_ids_, id);
              if (input == input_ids_.end() || !options_.given_input) return std::nullopt;
              return options_.given_input(inputs_, input - input_ids_.begin());
            }};
  }

  // Whether `action` succeeded; a refusal becomes a problem.
  template <typename Action>
  bool attempt(const std::string& place, Action action) {
    try {
      action();
      return true;
    } catch (const InputError& error) {
      imported_.problems.push_back(fmt::format("{}: {}", place, error.what()));
    } catch (const UnknownValue&) {
      ensure(!imported_.problems.empty(), "a value is only unknown after a problem");
    }
    return false;
  }

  void add_inputs(const std::vector<Port>& ports, Values& values) {
    for (const Port& port : ports) {
      const ModelTensor& stated = values.stated(port.tensor);
      const bool goes_by_alias = !port.alias.empty() && options_.shapes.contains(port.alias);
      std::vector<std::string> assumptions;
      const Shape shape = fix_input_shape(goes_by_alias ? port.alias : port.name, stated.dynamic_shape(),
                                          options_, assumptions);
      for (const std::string& sentence : assumptions) builder_.assume(sentence);
      trusts_shapes_ = trusts_shapes_ && shape == stated.shape;
      const bool is_made = attempt(path_, [&] {
        input_ids_.push_back(builder_.input(port.name, shape, format_of(stated)));
        builder_.give_alias(input_ids_.back(), port.alias);
        inputs_.push_back(builder_.tensor(input_ids_.back()));
        values.set(port.tensor, input_ids_.back());
      });
      if (!is_made) values.set_unknown(port.tensor);
    }
  }

  void add_operators(const Subgraph& subgraph, Values& values, const std::string& outer_place, int depth) {
    for (size_t at = 0; at < subgraph.operators.size(); ++at) {
      const ModelOperator& op = subgraph.operators[at];
      imported_.source_types.push_back(op.type == "CUSTOM" ? op.custom_name : op.type);
      const std::string stated_name = op.outputs.empty() ? "" : subgraph.tensors[op.outputs[0]].name;
      const graph::Node origin{.name = stated_name.empty() ? fmt::format("{}_{}", op.type, at) : stated_name,
                               .place = fmt::format("{}: operator {} ({})", outer_place, at, op.type)};
      builder_.at(origin.name, origin.place);
      const bool is_added = attempt(origin.describe(), [&] {
        define_outputs(op, values,
                       op.decomposition ? call(*op.decomposition, op, values, origin.place, depth)
                                        : apply_rule(op, values));
      });
      if (!is_added) stand_in_for_outputs(op, values);
    }
  }

  std::vector<TensorId> apply_own_operator(const ModelOperator& op, Values& values) {
    const OwnOperator& own = options_.packages.need("", op.custom_name);
    OwnCall own_call{Operation(values, op, 0).inputs(), custom_parameters(op.custom_options)};
    for (const int64_t output : op.outputs) own_call.declared.push_back(format_of(values.stated(output)));
    return add_own_operator(builder_, own, own_call);
  }

  std::vector<TensorId> apply_rule(const ModelOperator& op, Values& values) {
    if (op.type == "CUSTOM") return apply_own_operator(op, values);
    const Rule& rule = rule_for(op);
    if (op.outputs.empty()) refuse("it has no output");
    return rule.translate(Operation(values, op, rule.options_code, rule.weights_input)).ids;
  }

  std::vector<TensorId> call(size_t subgraph, const ModelOperator& op, Values& outer,
                             const std::string& place, int depth) {
    const Subgraph& body = model_.subgraphs[subgraph];
    called_items_ += std::ssize(body.operators) + std::ssize(body.tensors);
    if (depth == kMaxCallDepth || called_items_ > kMaxCalledItems) throw UnfoldsTooFar();
    if (op.inputs.size() != body.inputs.size())
      refuse("it has {} inputs, and its decomposition {}", op.inputs.size(), body.inputs.size());
    const Operation caller(outer, op, 0);
    Values inner = values_of(body);
    for (size_t at = 0; at < op.inputs.size(); ++at) {
      if (const auto integers = caller.integers_behind(at)) {
        inner.set_dequantised(body.inputs[at], *integers);
      } else {
        inner.set(body.inputs[at], caller.input(at));
      }
    }
    add_operators(body, inner, place, depth + 1);
    std::vector<TensorId> results(body.outputs.size());
    std::ranges::transform(body.outputs, results.begin(), [&](int64_t index) { return inner.get(index); });
    return results;
  }

  void define_outputs(const ModelOperator& op, Values& values, const std::vector<TensorId>& results) {
    if (results.size() != op.outputs.size())
      refuse("it has {} outputs, and gives {}", op.outputs.size(), results.size());
    const bool dequantises = op.type == "DEQUANTIZE" || std::ranges::any_of(op.inputs, [&](int64_t index) {
                               return index != kAbsent && values.integers_behind(index);
                             });
    for (size_t at = 0; at < results.size(); ++at) {
      const ModelTensor& stated = values.stated(op.outputs[at]);
      if (values.has(op.outputs[at])) refuse("its output '{}' already has a value", stated.name);
      check_declared_shape(stated, builder_.shape(results[at]));
      if (dequantises && builder_.format(results[at]).is_quantised() &&
          type_from_code(stated.type_code) == DataType::kF32) {
        values.set_dequantised(op.outputs[at], results[at]);
        continue;
      }
      // Moved weights keep their scale for each channel.
      const bool is_weights = stated.scales.size() > 1 && builder_.tensor(results[at]).encodings.size() > 1;
      values.set(op.outputs[at],
                 is_weights ? results[at] : stored_as(builder_, results[at], format_of(stated)));
    }
  }

  // A shape without axes may also be one that the converter did not know.
  void check_declared_shape(const ModelTensor& stated, const Shape& found) const {
    const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
    if (trusts_shapes_ && !stated.shape.empty() && !std::ranges::equal(stated.dynamic_shape(), found, fits)) {
      refuse("its output '{}' is declared as {}, but comes out as {}", stated.name, to_string(stated.shape),
             to_string(found));
    }
  }

  void stand_in_for_outputs(const ModelOperator& op, Values& values) {
    for (const int64_t index : op.outputs) {
      const ModelTensor& stated = values.stated(index);
      values.set_unknown(index);
      if (!trusts_shapes_ || stated.shape.empty() || values.has(index)) continue;
      try {
        values.set(index, builder_.placeholder(stated.shape, format_of(stated)));
      } catch (const InputError&) {
        continue;  // It stays unknown.
      }
    }
  }

  const Model& model_;
  std::string path_;
  const ImportOptions& options_;
  GraphBuilder builder_;
  ImportedGraph imported_;
  std::vector<TensorId> input_ids_;
  std::vector<graph::Tensor> inputs_;
  bool trusts_shapes_ = true;  // Declared shapes hold only for the declared inputs.
  int64_t called_items_ = 0;
};

}  // namespace

ImportedGraph translate(const Model& model, const std::string& path, const ImportOptions& options) {
  try {
    return Translator(model, path, options).run();
  } catch (const UnfoldsTooFar&) {
    refuse("{}: its composite operators unfold too far", path);
  }
}

}  // namespace hexlane::tflite

#include "compiler_bridge/import/onnx/translator.h"

#include "compiler_bridge/import/onnx/doubles.h"
#include "compiler_bridge/import/onnx/node_order.h"
#include "compiler_bridge/import/onnx/rule_table.h"

namespace hexlane::onnx_import {
namespace {

constexpr int kMaxDepth = 32;
constexpr int64_t kMaxInlinedNodes = 1 << 18;

// Unlike the refusal of a node, this ends the whole translation.
struct TooLarge : std::exception {};

// The names of the graph, of a branch or of one call of a function.
struct Scope {
  const Body& body;
  const Opsets& opsets;
  const Scope* outer = nullptr;  // A branch also sees its names.
  Attributes arguments;
  std::string prefix;
  int depth = 0;
  std::map<std::string, std::optional<Value>> values;  // Nothing for an input that the caller left out.
  std::set<std::string> read = names_read(body);

  std::optional<Value> find(const std::string& name) const {
    if (name.empty()) return std::nullopt;
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer != nullptr) return outer->find(name);
    return Value{.kind = Value::Kind::kUnusable, .problem = "is not defined"};
  }

  Attributes attributes_of(const SourceNode& node) const {
    Attributes bound;
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.reference.empty()) {
        bound.emplace(name, attribute);
      } else if (const auto given = arguments.find(attribute.reference); given != arguments.end()) {
        bound.emplace(name, given->second);
      }
    }
    return bound;
  }
};

bool is_of_other_domain(const SourceNode& node) {
  return !node.domain.empty() && !node.domain.starts_with("ai.onnx") &&
         !rule_table().contains(node.full_type());
}

void call_own_operator(Call& call, const OwnOperator& op, const Attributes& attributes) {
  OwnCall own;
  for (size_t at = 0; at < call.input_count(); ++at)
    own.inputs.push_back(call.filled(at).is_float() ? unquantised(call.builder, call.value(at))
                                                    : call.moved(at));
  for (const auto& [name, attribute] : attributes) {
    const auto* integer = std::get_if<int64_t>(&attribute.value);
    own.parameters[name] = integer != nullptr ? static_cast<double>(*integer) : call.attribute<double>(name);
  }
  for (const TensorId result : add_own_operator(call.builder, op, own)) call.give(result);
}

class Translator {
 public:
  Translator(const Model& model, std::string path, const ImportOptions& options)
      : model_(model),
        path_(std::move(path)),
        packages_(options.packages),
        has_stated_precision_(options.precision.precision.has_value()),
        inputs_(builder_, options, model.body) {}

  ImportedGraph run() {
    if (model_.body.outputs.empty()) refuse("the graph has no output");
    Scope scope{model_.body, model_.opsets};
    add_initializers(scope);
    for (const Declaration& input : model_.body.inputs) {
      if (scope.values.contains(input.name) ||
          std::ranges::count(model_.body.initializers, input.name, &Literal::name) > 0)
        continue;
      Value& value = scope.values[input.name].emplace();
      attempt(fmt::format("input '{}'", input.name), [&] { value = inputs_.add(input); });
      named_.insert(value.id);
    }
    const std::vector<Value> results = translate_nodes(scope);
    for (size_t at = 0; at < results.size(); ++at) {
      const Declaration& output = model_.body.outputs[at];
      attempt(fmt::format("output '{}'", output.name), [&] { add_output(output, results[at]); });
    }
    imported_.graph = builder_.finish();
    return std::move(imported_);
  }

 private:
  template <typename Action>
  bool attempt(const std::string& subject, Action action) {
    try {
      action();
      return true;
    } catch (const InputError& error) {
      imported_.problems.push_back(fmt::format("{}: {}: {}", path_, subject, error.what()));
      return false;
    } catch (const CannotBeJudged&) {
      return false;
    }
  }

  void add_initializers(Scope& scope) {
    for (const Literal& literal : scope.body.initializers) {
      if (!scope.read.contains(literal.name)) continue;
      const Value value = Value::of(builder_, literal);
      named_.insert(value.id);
      scope.values[literal.name] = value;
    }
  }

  void add_output(const Declaration& output, const Value& value) {
    if (value.kind == Value::Kind::kUnknown) return;
    if (value.kind == Value::Kind::kUnusable) refuse("it {}", value.problem);
    if (value.kind == Value::Kind::kSequence) refuse("only tensors are supported");
    if (value.kind == Value::Kind::kEmpty) refuse("empty tensors are not supported");
    if (output.element != 0 && exact_type(output.element) != value.type) {
      refuse("it is declared as {}, but is {}", element_name(output.element), info(value.type).name);
    }
    builder_.at(output.name, path_);
    builder_.output(value.is_float() ? as_declared(value) : value.id, output.name);
  }

  TensorId as_declared(const Value& value) {
    return builder_.convert(operand(builder_, value), {value.type});
  }

  // Gives the body's outputs.
  std::vector<Value> translate_nodes(Scope& scope) {
    for (const SourceNode* node : running_order(scope.body)) {
      if (scope.depth > 0 && ++inlined_nodes_ > kMaxInlinedNodes) throw TooLarge();
      translate_node(scope, *node);
    }
    std::vector<Value> results;
    results.reserve(scope.body.outputs.size());
    for (const Declaration& output : scope.body.outputs) {
      results.push_back(
          scope.find(output.name).value_or(Value{.kind = Value::Kind::kUnusable, .problem = "is left out"}));
    }
    return results;
  }

  void translate_node(Scope& scope, const SourceNode& node) {
    const std::string name = scope.prefix + node.name;
    std::vector<Value> results;
    const bool is_done = attempt(fmt::format("node '{}' ({})", name, node.full_type()),
                                 [&] { results = results_of(scope, node, name); });
    for (size_t at = 0; at < node.outputs.size(); ++at) {
      const std::string& output = node.outputs[at];
      if (!scope.read.contains(output)) continue;
      const Value value = is_done ? results.at(at) : stand_in(scope.body, output);
      if (value.kind == Value::Kind::kTensor && named_.insert(value.id).second)
        builder_.rename(value.id, scope.prefix + output);
      scope.values[output] = value;
    }
  }

  std::vector<Value> results_of(const Scope& scope, const SourceNode& node, const std::string& name) {
    Call::Arguments arguments{.attributes = scope.attributes_of(node)};
    for (const std::string& input : node.inputs) arguments.inputs.push_back(scope.find(input));
    for (const std::string& output : node.outputs)
      arguments.wanted_outputs.push_back(scope.read.contains(output));
    const std::vector<bool> wanted = arguments.wanted_outputs;

    const auto function = model_.functions.find({node.domain, node.type, node.overload});
    const bool is_inlined = function != model_.functions.end() && !rule_table().contains(node.full_type()) &&
                            own_operator(node) == nullptr;
    std::vector<Value> results = is_inlined
                                     ? call_function(scope, function->second, name, std::move(arguments))
                                     : apply_rule(scope, node, name, std::move(arguments));
    for (size_t at = results.size(); at < wanted.size(); ++at) {
      if (wanted[at]) refuse("its output {}, '{}', is not supported", at, node.outputs[at]);
    }
    return results;
  }

  const OwnOperator* own_operator(const SourceNode& node) const {
    return node.domain.empty() ? nullptr : packages_.find(node.domain, node.type);
  }

  std::vector<Value> apply_rule(const Scope& scope, const SourceNode& node, const std::string& name,
                                Call::Arguments arguments) {
    imported_.source_types.push_back(node.full_type());
    const auto imported = scope.opsets.find(node.domain);
    const int64_t opset = arguments.opset = imported == scope.opsets.end() ? 0 : imported->second;
    const bool follows_refusal = std::ranges::any_of(
        arguments.inputs, [](const std::optional<Value>& input) { return input && input->follows_refusal; });
    const bool is_own = own_operator(node) != nullptr || is_of_other_domain(node);
    const Attributes attributes = arguments.attributes;
    const std::vector<std::optional<Value>> inputs = arguments.inputs;
    Call call(builder_, inputs_, node, std::move(arguments));
    if (node.full_type() == "If") return take_branch(scope, name, call);
    builder_.at(name, path_);
    if (is_own) {
      call_own_operator(call, packages_.need(node.domain, node.type), attributes);
    } else {
      find_rule(node, opset).translate(call);
    }
    std::vector<Value> results = call.take_results();
    if (!has_stated_precision_) check_doubles(builder_, node, inputs, results);
    follow_doubles(builder_, node, attributes, inputs, results);
    for (Value& result : results) result.follows_refusal = follows_refusal;
    return results;
  }

  std::vector<Value> take_branch(const Scope& scope, const std::string& name, Call& call) {
    const char* branch = call.integer(0) != 0 ? "then_branch" : "else_branch";
    const Body& body = *call.attribute<std::shared_ptr<const Body>>(branch);
    Scope inner{body, scope.opsets, &scope, scope.arguments, name + "/", scope.depth + 1};
    add_initializers(inner);
    return translate_nodes(inner);
  }

  std::vector<Value> call_function(const Scope& scope, const Function& function, const std::string& name,
                                   Call::Arguments arguments) {
    if (scope.depth >= kMaxDepth) throw TooLarge();
    const std::vector<Declaration>& parameters = function.body.inputs;
    if (arguments.inputs.size() > parameters.size())
      refuse("its function takes {} inputs, not {}", parameters.size(), arguments.inputs.size());
    arguments.inputs.resize(parameters.size());
    arguments.attributes.insert(function.defaults.begin(), function.defaults.end());
    Scope inner{function.body, function.opsets, nullptr, arguments.attributes, name + "/", scope.depth + 1};
    for (size_t at = 0; at < parameters.size(); ++at)
      inner.values[parameters[at].name] = arguments.inputs[at];
    return translate_nodes(inner);
  }

  // A placeholder if the file declares the tensor, so that what reads it can still be judged.
  Value stand_in(const Body& body, const std::string& name) {
    const auto declared = std::ranges::find(body.others, name, &Declaration::name);
    if (declared == body.others.end() || !declared->shape) return {};
    try {
      const Shape shape = inputs_.with_named_sizes(*declared);
      check_shape(shape);
      Value value = Value::of(builder_, builder_.placeholder(shape, {exact_type(declared->element)}));
      value.follows_refusal = true;
      return value;
    } catch (const InputError&) {
      return {};
    }
  }

  const Model& model_;
  std::string path_;
  const OpPackages& packages_;
  bool has_stated_precision_;
  GraphBuilder builder_;
  GraphInputs inputs_;
  ImportedGraph imported_;
  std::set<TensorId> named_;
  int64_t inlined_nodes_ = 0;
};

}  // namespace

ImportedGraph translate(const Model& model, const std::string& path, const ImportOptions& options) {
  try {
    return Translator(model, path, options).run();
  } catch (const TooLarge&) {
    refuse("its functions call themselves, nest more than {} deep or come to more than {} nodes", kMaxDepth,
           kMaxInlinedNodes);
  }
}

}  // namespace hexlane::onnx_import

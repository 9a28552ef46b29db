#include <algorithm>

#include "compiler_bridge/import/distinct_names.h"
#include "compiler_bridge/import/tosa/rules.h"
#include "compiler_bridge/import/tosa/tosa.h"

namespace hexlane::tosa {
namespace {

// As the user's files hold an input or an output.
Format declared_format(const Value& value) {
  return value.is_unsigned ? as_unsigned(format_of(value)) : format_of(value);
}

class Translator {
 public:
  Translator(Model model, const OpPackages& packages)
      : model_(std::move(model)),
        packages_(packages),
        translated_(model_.values.size()),
        uses_(model_.values.size()) {
    for (const Operation& operation : model_.operations) {
      for (const size_t input : operation.inputs) ++uses_.at(input);
    }
    for (const size_t output : model_.outputs) ++uses_.at(output);
  }

  ImportedGraph run() {
    for (const std::string& sentence : model_.assumptions) builder_.assume(sentence);
    for_each_named(model_.inputs, "input", [&](size_t value, const std::string& name) {
      const Value& stated = model_.values.at(value);
      const graph::TensorId id = builder_.input(name, stated.shape, declared_format(stated));
      translated_[value] = {id};
      if (stated.type == Type::kInt4 || stated.type == Type::kInt48)
        builder_.declare_bits(id, stated.type == Type::kInt4 ? 4 : 48);
      if (stated.type == Type::kInt4) builder_.assume("An int4 input takes a byte for each element.");
    });
    for (const Operation& operation : model_.operations) {
      imported_.source_types.push_back(operation.type);
      attempt(origin_of(operation).describe(),
              [&] { operation.type == "CUSTOM" ? add_own(operation) : add(operation); });
    }
    for_each_named(model_.outputs, "output", [&](size_t value, const std::string& name) {
      builder_.at(graph::Node{.name = name, .sources = {name}});
      builder_.output(builder_.relabel(find(value).tensor, declared_format(model_.values[value])), name);
    });
    if (model_.outputs.empty()) imported_.problems.emplace_back("the graph has no output");
    imported_.graph = builder_.finish();
    return std::move(imported_);
  }

 private:
  // A refusal becomes a problem.
  void attempt(const std::string& place, const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError& error) {
      imported_.problems.push_back(fmt::format("{}: {}", place, error.what()));
    }
  }

  void for_each_named(const std::vector<size_t>& values, std::string_view role,
                      const std::function<void(size_t, const std::string&)>& action) {
    std::vector<std::string> names(values.size());
    std::ranges::transform(values, names.begin(), [&](size_t value) { return model_.values.at(value).name; });
    names = distinct_names(std::move(names), role);
    for (size_t at = 0; at < values.size(); ++at)
      attempt(fmt::format("{} {}", role, at), [&] { action(values[at], names[at]); });
  }

  void add(const Operation& operation) {
    const Rule& rule = rule_for(operation.type);
    for (const auto* values : {&operation.inputs, &operation.outputs}) {
      for (const size_t value : *values) need_known_type(operation, model_.values.at(value));
    }
    check_operation(model_, operation);
    const OperationView view(model_, operation);
    need_constants(view, rule);
    builder_.at(origin_of(operation));
    const auto operand = [&](size_t input) { return find(operation.inputs.at(input)); };
    define(operation, rule.translate(Call(view, builder_, operand)));
  }

  void add_own(const Operation& operation) {
    const OperationView view(model_, operation);
    const OwnOperator& own = packages_.need(view.word("domain_name"), view.word("operator_name"));
    builder_.at(origin_of(operation));
    OwnCall call{.parameters = parameters_in_text(view.word("implementation_attrs")), .is_signless = true};
    for (const size_t input : operation.inputs) call.inputs.push_back(find(input).tensor);
    for (const size_t output : operation.outputs)
      call.declared.push_back(format_of(model_.values.at(output)));
    const std::vector<TensorId> results = add_own_operator(builder_, own, call);
    if (results.size() != operation.outputs.size()) refuse("it has no output");
    for (size_t at = 0; at < results.size(); ++at) {
      const Value& stated = model_.values[operation.outputs[at]];
      if (builder_.shape(results[at]) != stated.shape) {
        refuse("its output '{}' is declared as {}, but comes out as {}", stated.name, to_string(stated.shape),
               to_string(builder_.shape(results[at])));
      }
      define(operation, {results[at]}, at);
    }
  }

  static void need_known_type(const Operation& operation, const Value& value) {
    if (value.type == Type::kOther)
      refuse("{} is not supported on {}, the type of '{}'", operation.type, value.other_type, value.name);
  }

  static void need_constants(const OperationView& view, const Rule& rule) {
    for (size_t index = rule.first_constant; index < view.input_count(); ++index) {
      if (view.input(index).data) continue;
      refuse("input {} of {}, '{}', must be a compile-time constant: EXT-DYNAMIC is not supported", index,
             rule.type, view.input(index).name);
    }
  }

  // Constants become tensors only once they are used as such.
  Translated find(size_t value) {
    std::optional<Translated>& known = translated_.at(value);
    if (known) return *known;
    const Value& stated = model_.values[value];
    graph::Tensor tensor = graph::Tensor::of(stated.name, format_of(stated), stated.shape);
    if (stated.data) {
      tensor.data = Blob(*stated.data);
      return known.emplace(builder_.constant(std::move(tensor)));
    }
    if (imported_.problems.empty()) refuse("nothing gives '{}' a value", stated.name);
    return {builder_.placeholder(stated.shape, tensor.format())};
  }

  void define(const Operation& operation, Translated result, size_t output = 0) {
    const size_t value = operation.outputs.at(output);
    Value& stated = model_.values[value];
    if (translated_[value] || stated.data) refuse("its output '{}' already has a value", stated.name);
    const graph::Tensor& tensor = builder_.tensor(result.tensor);
    ensure(tensor.shape == stated.shape && info(tensor.type).bits == info(format_of(stated).type).bits,
           "a TOSA rule gives what its operation declares");
    // So that what has been folded can serve as a compile-time operand.
    if (tensor.data) stated.data = tensor.data->bytes();
    const auto passes_on = [&](size_t input) {
      return translated_[input].value_or(Translated{-1}).tensor == result.tensor;
    };
    if (std::ranges::none_of(operation.inputs, passes_on) && std::ranges::count(model_.outputs, value) == 0)
      builder_.rename(result.tensor, stated.name.empty() ? operation.name : stated.name);
    if (uses_[value] != 1) result.sum.reset();
    translated_[value] = std::move(result);
  }

  Model model_;
  const OpPackages& packages_;
  std::vector<std::optional<Translated>> translated_;
  std::vector<int> uses_;
  GraphBuilder builder_;
  ImportedGraph imported_;
};

}  // namespace

ImportedGraph translate(const Model& model, const OpPackages& packages) {
  return Translator(model, packages).run();
}

}  // namespace hexlane::tosa

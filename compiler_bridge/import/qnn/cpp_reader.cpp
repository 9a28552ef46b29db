#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "compiler_bridge/import/qnn/cpp_syntax.h"
#include "compiler_bridge/import/qnn/qnn_model.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::qnn {
namespace {

using Kind = Syntax::Kind;
using Role = ModelTensor::Role;
using Tokens = std::span<const Syntax>;

constexpr std::string_view kEntryPoint = "QnnModel_composeGraphs";
constexpr int kMaxCallDepth = 16;

const std::map<std::string_view, Role> kRoles{{"QNN_TENSOR_TYPE_APP_WRITE", Role::kInput},
                                              {"QNN_TENSOR_TYPE_APP_READ", Role::kOutput},
                                              {"QNN_TENSOR_TYPE_NATIVE", Role::kIntermediate},
                                              {"QNN_TENSOR_TYPE_STATIC", Role::kConstant},
                                              {"QNN_TENSOR_TYPE_NULL", Role::kAbsent}};

// The parts of a group between its commas.
std::vector<Tokens> items_of(const Syntax& group) {
  std::vector<Tokens> items;
  for (Tokens rest = group.children; !rest.empty();) {
    const size_t length =
        std::ranges::find_if(rest, [](const Syntax& one) { return one.is(Kind::kSymbol, ","); }) -
        rest.begin();
    if (length > 0) items.push_back(rest.first(length));
    rest = rest.subspan(std::min(rest.size(), length + 1));
  }
  return items;
}

// What follows the first `.name =`, at any depth.
Tokens find_field(const Syntax& group, std::string_view name) {
  for (const Tokens item : items_of(group)) {
    if (item.size() > 3 && item[0].is(Kind::kSymbol, ".") && item[1].text == name) return item.subspan(3);
    if (const Tokens inner = find_field(item.back(), name); !inner.empty()) return inner;
  }
  return {};
}

bool mentions(const Syntax& syntax, std::string_view word) {
  return syntax.text == word ||
         std::ranges::any_of(syntax.children, [&](const Syntax& child) { return mentions(child, word); });
}

// Follows the calls from the entry point, noting array declarations, tensors and nodes on the way.
class Reader {
 public:
  explicit Reader(const std::string& file) : file_(file) {}

  Model read(const Syntax& root) {
    find_functions(root);
    const auto entry = functions_.find(kEntryPoint);
    if (entry == functions_.end())
      refuse("{}: there is no {}; the file may be cut short", file_, kEntryPoint);
    walk(*functions_.extract(entry).mapped(), 0);
    return std::move(model_);
  }

 private:
  [[noreturn]] void reject(const Syntax& at, std::string_view cause) const {
    refuse("{}: {}", at.place(file_), cause);
  }

  void find_functions(const Syntax& scope) {
    const Tokens tokens = scope.children;
    for (size_t at = 1; at < tokens.size(); ++at) {
      if (!tokens[at].is(Kind::kGroup, "{")) continue;
      if (at >= 2 && tokens[at - 1].is(Kind::kGroup, "(")) functions_[tokens[at - 2].text] = &tokens[at];
      if (tokens[at - 1].is(Kind::kString, "C")) find_functions(tokens[at]);
    }
  }

  void walk(const Syntax& scope, int depth) {
    for (Tokens rest = scope.children; !rest.empty(); rest = rest.subspan(1)) {
      const Syntax& token = rest[0];
      if (rest.size() > 3 && rest[1].is(Kind::kGroup, "[") && rest[2].text == "=" &&
          rest[3].is(Kind::kGroup, "{")) {
        arrays_[token.text] = &rest[3];
        rest = rest.subspan(3);
      } else if (token.kind == Kind::kWord && rest.size() > 1 && rest[1].is(Kind::kGroup, "(")) {
        call(token, rest[1], depth);
      } else if (token.kind == Kind::kGroup) {
        walk(token, depth);
      }
    }
  }

  void call(const Syntax& name, const Syntax& arguments, int depth) {
    if (name.text == "addTensor") {
      model_.tensors.push_back(read_tensor(arguments));
    } else if (name.text == "addNode") {
      read_node(arguments);
    } else if (name.text == "initialize" && std::exchange(has_graph_, true)) {
      reject(name, "a second graph starts here; hexlane reads one graph a file");
    } else if (const auto function = functions_.extract(name.text)) {
      if (depth > kMaxCallDepth) reject(name, "calls are nested too deeply");
      walk(*function.mapped(), depth + 1);
    } else if (name.text.starts_with("addTensor_") || name.text.starts_with("addNode_")) {
      reject(name, fmt::format("'{}' is not defined, or is called twice", name.text));
    }
  }

  Tokens field(const Syntax& group, std::string_view name) const {
    const Tokens value = find_field(group, name);
    if (value.empty()) reject(group, fmt::format("'.{}' is missing", name));
    return value;
  }

  std::vector<Tokens> array(Tokens reference) const {
    const Syntax& name = reference.back();
    if (name.text == "nullptr") return {};
    const auto found = arrays_.find(name.text);
    if (found == arrays_.end()) reject(name, fmt::format("array '{}' is not declared", name.text));
    return items_of(*found->second);
  }

  // An array and the count that is passed beside it.
  std::vector<Tokens> counted_array(Tokens reference, Tokens count) const {
    std::vector<Tokens> items = array(reference);
    if (integer(count) != std::ssize(items)) {
      reject(count[0], fmt::format("the count is {}, but '{}' has {} entries", integer(count),
                                   reference.back().text, items.size()));
    }
    return items;
  }

  double number(Tokens tokens) const {
    std::string_view text = tokens[0].text;
    const bool is_single = text.ends_with('f');
    if (is_single) text.remove_suffix(1);
    const auto value = parse_real(text);
    if (!value || tokens.size() != 1)
      reject(tokens[0], fmt::format("expected a number, found '{}'", tokens[0].text));
    return is_single ? static_cast<float>(*value) : *value;
  }

  int64_t integer(Tokens tokens) const {
    const double value = number(tokens);
    if (value != std::floor(value) || std::abs(value) > 0x1p40)
      reject(tokens[0], "expected a whole number below 2^40");
    return static_cast<int64_t>(value);
  }

  Encoding read_encoding(const Syntax& pair) const {
    return {number(field(pair, "scale")), -integer(field(pair, "offset"))};
  }

  // The offsets may be left out if they are all zero.
  std::vector<Encoding> read_scales_and_offsets(const Syntax& parameters) const {
    const Tokens count = field(parameters, "numElements");
    std::vector<Encoding> encodings;
    for (const Tokens scale : counted_array(field(parameters, "scales"), count))
      encodings.push_back({number(scale)});
    const Tokens offsets = find_field(parameters, "offsets");
    if (offsets.empty() || array(offsets).empty()) return encodings;
    auto encoding = encodings.begin();
    for (const Tokens offset : counted_array(offsets, count)) (encoding++)->zero_point = -integer(offset);
    return encodings;
  }

  void read_encodings(const Syntax& parameters, ModelTensor& result) const {
    if (mentions(parameters, "QNN_QUANTIZATION_ENCODING_SCALE_OFFSET")) {
      result.tensor.encodings = {read_encoding(parameters)};
    } else if (mentions(parameters, "QNN_QUANTIZATION_ENCODING_AXIS_SCALE_OFFSET")) {
      result.tensor.encoded_axis = integer(field(parameters, "axis"));
      for (const Tokens pair :
           counted_array(field(parameters, "scaleOffset"), field(parameters, "numScaleOffsets"))) {
        result.tensor.encodings.push_back(read_encoding(pair.back()));
      }
    } else if (mentions(parameters, "QNN_QUANTIZATION_ENCODING_BW_SCALE_OFFSET")) {
      result.tensor.encodings = {read_encoding(parameters)};
      result.set_bit_width(integer(field(parameters, "bitwidth")));
    } else if (mentions(parameters, "QNN_QUANTIZATION_ENCODING_BW_AXIS_SCALE_OFFSET")) {
      result.tensor.encoded_axis = integer(field(parameters, "axis"));
      result.tensor.encodings = read_scales_and_offsets(parameters);
      result.set_bit_width(integer(field(parameters, "bitwidth")));
    }
    if (result.tensor.encodings.empty()) result.unsupported = kUnknownEncoding;
  }

  ModelTensor read_tensor(const Syntax& group) const {
    ModelTensor result{.place = group.place(file_)};
    graph::Tensor& tensor = result.tensor;
    tensor.name = field(group, "name")[0].text;
    const Syntax& role = field(group, "type")[0];
    if (!kRoles.contains(role.text)) reject(role, fmt::format("tensor type {} is not supported", role.text));
    result.role = kRoles.at(role.text);
    if (result.role == Role::kAbsent) return result;
    for (const Tokens extent : counted_array(field(group, "dimensions"), field(group, "rank"))) {
      tensor.shape.push_back(integer(extent));
    }
    at_place(fmt::format("{}: tensor '{}'", result.place, tensor.name), [&] { check_shape(tensor.shape); });
    const std::string_view type = field(group, "dataType")[0].text;
    if (const auto* known = find_type(&Type::name, type); known == nullptr) {
      result.unsupported = fmt::format("its type {} is not supported", type);
    } else {
      result.set_type(*known);
      if (known->is_quantised) read_encodings(field(group, "quantizeParams").back(), result);
    }
    tensor.is_constant = result.role == Role::kConstant;
    if (tensor.is_constant) {
      const Tokens data = field(group, "data");
      if (data[0].text != "BINVARSTART" || data.back().children.size() != 1)
        reject(data[0], "expected BINVARSTART(name)");
      result.weights_entry = data.back().children[0].text;
    }
    return result;
  }

  Parameter read_parameter(const Syntax& group) const {
    Parameter parameter{.is_float =
                            mentions(group, "QNN_DATATYPE_FLOAT_32") || mentions(group, "floatValue")};
    if (const Tokens scalar = find_field(group, "scalarParam"); !scalar.empty()) {
      const Syntax* value = &scalar.back();
      while (!value->children.empty()) value = &value->children.back();
      if (value->kind != Kind::kString) parameter.values = {number({value, 1})};
    } else {
      for (const Tokens value : array(field(field(group, "tensorParam").back(), "data")))
        parameter.values.push_back(number(value));
    }
    return parameter;
  }

  void read_node(const Syntax& call) {
    const std::vector<Tokens> arguments = items_of(call);
    if (arguments.size() != 10) reject(call, "addNode takes ten arguments");
    const auto text = [](Tokens tokens) { return std::string(tokens[0].text); };
    ModelNode node{text(arguments[1]), text(arguments[2]), text(arguments[3])};
    node.place = arguments[1][0].place(file_);
    for (const Tokens parameter : counted_array(arguments[4], arguments[5])) {
      node.parameters[text(field(parameter.back(), "name"))] = read_parameter(parameter.back());
    }
    for (const Tokens input : counted_array(arguments[6], arguments[7])) node.inputs.push_back(text(input));
    for (const Tokens output : counted_array(arguments[8], arguments[9])) {
      node.outputs.push_back(model_.tensors.emplace_back(read_tensor(output.back())).tensor.name);
    }
    model_.nodes.push_back(std::move(node));
  }

  const std::string& file_;
  std::map<std::string_view, const Syntax*> functions_;
  std::map<std::string_view, const Syntax*> arrays_;
  bool has_graph_ = false;
  Model model_;
};

}  // namespace

Model read_cpp(std::string_view text, const std::string& file) {
  return Reader(file).read(parse_cpp(text, file));
}

}  // namespace hexlane::qnn

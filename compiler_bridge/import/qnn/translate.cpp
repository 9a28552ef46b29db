// Gives QNN's node types their meaning in the graph IR.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "compiler_bridge/import/qnn/qnn_model.h"
#include "isa/support/error.h"

namespace hexlane::qnn {
namespace {

using namespace graph;
using Role = ModelTensor::Role;

constexpr std::string_view kStandardPackage = "qti.aisw";
constexpr double kDefaultEpsilon = 0.001;

// FullyConnected's [out, in] as a convolution's [1, 1, in, out].
Tensor as_filter(Tensor weights) {
  if (!weights.is_constant) refuse("tensor '{}' must be a constant", weights.name);
  const int64_t outputs = weights.shape[0];
  const int64_t inputs = weights.shape[1];
  weights.shape = {1, 1, inputs, outputs};
  weights.encoded_axis = weights.encoded_axis == 0 ? 3 : 2;
  if (!weights.data) return weights;
  const Bytes& from = weights.data->bytes();
  const int64_t width = byte_size(weights.type);
  Bytes to(from.size());
  for (int64_t at = 0; at < inputs * outputs; ++at) {
    std::copy_n(&from[at * width], width, &to[(at % inputs * outputs + at / inputs) * width]);
  }
  weights.data = Blob(std::move(to));
  return weights;
}

// One QNN node on its way into the graph.
class NodeTranslator {
 public:
  NodeTranslator(Graph& graph, const ModelNode& node, std::vector<TensorId> inputs, TensorId output)
      : graph_(graph), node_(node), inputs_(std::move(inputs)), output_(output) {}

  void emit(const Operator& op) { add_node(op, inputs_, output_); }

  template <typename Value>
  Value choice(const std::string& name, const std::map<int64_t, Value>& known) {
    const int64_t number = integers(name, 1)[0];
    if (!known.contains(number)) refuse("{} with {} {} is not supported", node_.type, name, number);
    return known.at(number);
  }

  void convolution(bool is_depthwise) {
    const Shape stride = integers("stride", 2);
    const Shape dilation = integers("dilation", 2, {1, 1});
    const Shape pad = integers("pad_amount", 4);
    used_.insert("reuse_sparse_indices");
    emit(Convolution{{stride[0], stride[1]},
                     {dilation[0], dilation[1]},
                     {pad[0], pad[2]},
                     {pad[1], pad[3]},
                     is_depthwise ? with_rank(input().shape, 1).back() : integers("group", 1, {1})[0]});
  }

  // A convolution of one position for each row, whatever the input's shape.
  void fully_connected() {
    used_.insert("keep_dims");
    const Shape weights = inputs_.size() > 1 ? graph_.tensors[inputs_[1]].shape : Shape{};
    if (weights.size() != 2 || input().elements() % weights[1] != 0) {
      refuse("its weights {} do not fit its input {}", to_string(weights), to_string(input().shape));
    }
    const int64_t rows = input().elements() / weights[1];
    inputs_[0] = add_node(Reshape{}, {inputs_[0]}, temporary(inputs_[0], {1, 1, rows, weights[1]}));
    inputs_[1] = graph_.add(as_filter(graph_.tensors[inputs_[1]]));
    add_node(Reshape{}, {add_node(Convolution{}, inputs_, temporary(output_, {1, 1, rows, weights[0]}))},
             output_);
  }

  void pool(Pool::Kind kind) {
    const Shape window = integers("filter_size", 2);
    const Shape stride = integers("stride", 2);
    const Shape pad = integers("pad_amount", 4);
    Pool op{kind,
            {window[0], window[1]},
            {stride[0], stride[1]},
            {pad[0], pad[2]},
            {pad[1], pad[3]},
            kind == Pool::Kind::kAverage && integers("count_pad_for_edges", 1, {0})[0] != 0};
    const int64_t rounding = integers("rounding_mode", 1, {0})[0];
    if (rounding != 0 && rounding != 1) refuse("rounding_mode {} is not supported", rounding);
    // Rounding up lets the last window hang further over the edge, as far as the declared shape needs.
    const Shape to = with_rank(graph_.tensors[output_].shape, 4);
    for (size_t axis = 0; axis < 2 && rounding == 1; ++axis) {
      const int64_t overhang = (to[axis + 1] - 1) * stride[axis] + window[axis] - op.pad_before[axis] -
                               with_rank(input().shape, 4)[axis + 1];
      if (overhang <= op.pad_after[axis]) continue;
      if (op.counts_padding) refuse("rounding up together with count_pad_for_edges is not supported");
      op.pad_after[axis] = overhang;
    }
    emit(op);
  }

  void layer_norm() {
    const Shape axes = integers("axes", 0);
    const double epsilon = real("epsilon").value_or(kDefaultEpsilon);
    const Shape shape = input().shape;
    std::vector<int64_t> order;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
    }
    const Norm op{std::ssize(order), std::ssize(shape), epsilon};
    order.insert(order.end(), axes.begin(), axes.end());
    if (order.size() != shape.size()) refuse("{} are not axes of {}", to_string(axes), to_string(shape));
    if (std::ranges::is_sorted(order)) {
      emit(op);
      return;
    }
    Shape moved;
    std::vector<int64_t> back(order.size());
    for (const int64_t axis : order) {
      back[axis] = std::ssize(moved);
      moved.push_back(shape[axis]);
    }
    inputs_[0] = add_node(Transpose{order}, {inputs_[0]}, temporary(inputs_[0], moved));
    add_node(Transpose{back}, {add_node(op, inputs_, temporary(output_, moved))}, output_);
  }

  void pad() {
    using enum Pad::Mode;
    Pad op{.mode = choice<Pad::Mode>("scheme", {{0, kConstant}, {1, kSymmetric}, {2, kReflect}, {3, kEdge}})};
    const Shape amounts = integers("pad_amount", 2 * input().shape.size());
    for (size_t at = 0; at < amounts.size(); ++at)
      (at % 2 == 0 ? op.before : op.after).push_back(amounts[at]);
    // A float is a real value, and an integer is one that the converter has already quantised.
    const auto value = real("pad_constant_value");
    if (value && !node_.parameters.at("pad_constant_value").is_float) {
      op.value = *value;
    } else if (input().encodings.size() == 1 && input().encoding().scale > 0) {
      op.value = input().format().nearest(value.value_or(0));
    }
    move(op);
  }

  void transpose() { move(Transpose{integers("perm", input().shape.size())}); }

  // QNN lets these nodes change the encoding as well.
  void move(const Operator& op) {
    const Tensor& output = graph_.tensors[output_];
    if (input().type == output.type && input().encodings == output.encodings) {
      emit(op);
    } else {
      add_node(Unary{}, {add_node(op, inputs_, temporary(inputs_[0], output.shape))}, output_);
    }
  }

  void refuse_unused_parameters() const {
    for (const auto& [name, value] : node_.parameters) {
      if (!used_.contains(name)) refuse("parameter '{}' of {} is not supported", name, node_.type);
    }
  }

 private:
  const Tensor& input() const { return graph_.tensors[inputs_[0]]; }

  TensorId add_node(const Operator& op, const std::vector<TensorId>& inputs, TensorId output) {
    graph_.nodes.push_back({node_.name, op, inputs, {output}, {node_.name}, node_.place});
    return output;
  }

  TensorId temporary(TensorId like, const Shape& shape) {
    const Tensor& model = graph_.tensors[like];
    return graph_.add(
        {fmt::format("{}#{}", node_.name, graph_.tensors.size()), model.type, shape, model.encodings});
  }

  std::optional<double> real(const std::string& name) {
    used_.insert(name);
    const auto found = node_.parameters.find(name);
    if (found == node_.parameters.end()) return std::nullopt;
    if (found->second.values.size() != 1) refuse("parameter '{}' must be one number", name);
    return found->second.values[0];
  }

  // A count of 0 takes any number of them.
  Shape integers(const std::string& name, size_t count, Shape fallback = {}) {
    used_.insert(name);
    const auto found = node_.parameters.find(name);
    if (found == node_.parameters.end()) {
      if (fallback.empty()) refuse("parameter '{}' is missing", name);
      return fallback;
    }
    Shape values;
    for (const double value : found->second.values) {
      if (value != std::floor(value) || std::abs(value) > UINT32_MAX)
        refuse("parameter '{}' must hold 32-bit integers", name);
      values.push_back(static_cast<int64_t>(value));
    }
    if (count != 0 && values.size() != count)
      refuse("parameter '{}' needs {} values, not {}", name, count, values.size());
    return values;
  }

  Graph& graph_;
  const ModelNode& node_;
  std::vector<TensorId> inputs_;
  TensorId output_;
  std::set<std::string> used_;
};

using Rule = std::function<void(NodeTranslator&)>;

Rule plain(const Operator& op) {
  return [op](NodeTranslator& node) { node.emit(op); };
}

const std::map<std::string, Rule>& rules() {
  using enum Binary::Kind;
  using enum Unary::Kind;
  static const std::map<int64_t, Binary::Kind> binary_operations{
      {0, kAdd}, {2, kDivide}, {13, kMultiply}, {18, kSubtract}};
  static const std::map<int64_t, Unary::Kind> neuron_operations{
      {1, kGelu}, {4, kRelu}, {6, kSigmoid}, {7, kSoftplus}, {8, kTanh}};
  static const std::map<std::string, Rule> table{
      {"Conv2d", [](NodeTranslator& node) { node.convolution(false); }},
      {"DepthWiseConv2d", [](NodeTranslator& node) { node.convolution(true); }},
      {"FullyConnected", &NodeTranslator::fully_connected},
      {"PoolAvg2d", [](NodeTranslator& node) { node.pool(Pool::Kind::kAverage); }},
      {"PoolMax2d", [](NodeTranslator& node) { node.pool(Pool::Kind::kMax); }},
      {"LayerNorm", &NodeTranslator::layer_norm},
      {"Batchnorm", plain(ScaleShift{})},
      {"Pad", &NodeTranslator::pad},
      {"Transpose", &NodeTranslator::transpose},
      {"Reshape", [](NodeTranslator& node) { node.move(Reshape{}); }},
      {"ElementWiseBinary",
       [](NodeTranslator& node) { node.emit(Binary{node.choice("operation", binary_operations)}); }},
      {"ElementWiseNeuron",
       [](NodeTranslator& node) { node.emit(Unary{node.choice("operation", neuron_operations)}); }},
      {"ElementWiseAdd", plain(Binary{kAdd})},
      {"ElementWiseSubtract", plain(Binary{kSubtract})},
      {"ElementWiseMultiply", plain(Binary{kMultiply})},
      {"ElementWiseDivide", plain(Binary{kDivide})},
      {"ElementWiseMinimum", plain(Binary{kMinimum})},
      {"ElementWiseMaximum", plain(Binary{kMaximum})},
      {"Prelu", plain(Binary{kPrelu})},
      {"Convert", plain(Unary{kConvert})},
      {"Relu", plain(Unary{kRelu})},
      {"Gelu", plain(Unary{kGelu})},
      {"Sigmoid", plain(Unary{kSigmoid})},
      {"Tanh", plain(Unary{kTanh})}};
  return table;
}

class Translator {
 public:
  explicit Translator(const Model& model) : model_(model) {}

  Translation run() {
    for (const ModelTensor& stated : model_.tensors) {
      const TensorId id = graph_.add(stated.tensor);
      if (!ids_.emplace(stated.tensor.name, id).second)
        refuse("{}: tensor '{}' is declared twice", stated.place, stated.tensor.name);
      if (stated.role == Role::kInput) graph_.inputs.push_back(id);
      if (stated.role == Role::kOutput) graph_.outputs.push_back(id);
    }
    std::vector<std::string> problems;
    std::vector<TensorId> stranded;
    for (const ModelNode& node : model_.nodes) {
      const size_t nodes_before = graph_.nodes.size();
      try {
        translate(node);
      } catch (const InputError& error) {
        problems.push_back(fmt::format("{}: node '{}': {}", node.place, node.name, error.what()));
        graph_.nodes.resize(nodes_before);
        for (const std::string& output : node.outputs) {
          if (ids_.contains(output)) stranded.push_back(ids_.at(output));
        }
      }
    }
    // Counting a refused node's results as inputs lets the nodes after it be judged on their own.
    Graph rest = graph_;
    rest.inputs.insert(rest.inputs.end(), stranded.begin(), stranded.end());
    std::ranges::move(find_problems(rest), std::back_inserter(problems));
    return {std::move(graph_), std::move(problems)};
  }

 private:
  TensorId find(const std::string& name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) refuse("tensor '{}' is not declared", name);
    if (const std::string& reason = model_.tensors[found->second].unsupported; !reason.empty()) {
      refuse("tensor '{}': {}", name, reason);
    }
    return found->second;
  }

  void translate(const ModelNode& node) {
    if (node.package != kStandardPackage)
      refuse("node type '{}' of package '{}' is not supported", node.type, node.package);
    const auto rule = rules().find(node.type);
    if (rule == rules().end()) refuse("node type '{}' is not supported", node.type);
    if (node.inputs.empty() || node.outputs.size() != 1)
      refuse("{} needs inputs, and exactly one output", node.type);
    std::vector<TensorId> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& input : node.inputs) inputs.push_back(find(input));
    NodeTranslator translator(graph_, node, std::move(inputs), find(node.outputs[0]));
    rule->second(translator);
    translator.refuse_unused_parameters();
  }

  const Model& model_;
  Graph graph_;
  std::map<std::string, TensorId> ids_;
};

}  // namespace

Translation translate(const Model& model) { return Translator(model).run(); }

}  // namespace hexlane::qnn

// Convolutions, matrix products and the LSTM.

#include <algorithm>

#include "compiler_bridge/compose/parts.h"
#include "compiler_bridge/import/qnn/node_view.h"

namespace hexlane::qnn {
namespace {

using namespace graph;

Product product_of(NodeView& node) {
  const Product product{node.input(0), node.input(1), node.optional_input(2), node.format()};
  if (product.bias && node.builder.format(*product.bias).is_plain() && !product.result.is_plain())
    refuse("its bias '{}' is an integer without an encoding", node.builder.tensor(*product.bias).name);
  return product;
}

Sliding sliding_of(NodeView& node, int64_t axes) {
  common::of_rank(node.builder, node.input(), 0, axes + 2);
  Sliding sliding{node.integers("stride", axes), node.integers("dilation", axes, 1)};
  std::tie(sliding.pad_before, sliding.pad_after) = node.padding(axes);
  return completed(sliding, axes);
}

template <int64_t axes, bool is_depthwise = false>
void convolve(NodeView& node) {
  node.ignore({"reuse_sparse_indices"});
  const Sliding sliding = sliding_of(node, axes);
  const int64_t groups = is_depthwise ? node.input_shape().back() : node.integer("group", 1);
  node.give(convolution(node.builder, product_of(node), sliding, groups));
}

// From [taps..., C, out / groups], as grouped weights come from PyTorch and ONNX.
TensorId with_groups_in_outputs(GraphBuilder& builder, TensorId weights, int64_t groups) {
  const Shape shape = builder.shape(weights);
  const int64_t axes = std::ssize(shape) - 2;
  const Shape taps = axes_between(shape, 0, axes);
  const int64_t depth = shape[axes] / groups;
  return shuffle(builder, weights, {element_count(taps), groups, depth, shape.back()}, {0, 2, 1, 3},
                 joined({taps, {depth, groups * shape.back()}}));
}

template <int64_t axes>
void convolve_transposed(NodeView& node) {
  const Sliding sliding = sliding_of(node, axes);
  const int64_t groups = node.integer("group", 1);
  const Shape x = node.input_shape();
  Product product = product_of(node);
  const Shape filter = node.builder.shape(product.weights);
  if (filter.size() != x.size())
    refuse("its weights {} do not fit its input {}", to_string(filter), to_string(x));
  if (groups > 1 && filter[axes] == x.back() && x.back() % groups == 0)
    product.weights = with_groups_in_outputs(node.builder, product.weights, groups);
  Shape sizes = node.integers("output_padding", axes, 0);
  for (int64_t axis = 0; axis < axes; ++axis) {
    sizes[axis] += (x[axis + 1] - 1) * sliding.stride[axis] +
                   window_span(filter[axis], sliding.dilation[axis]) - sliding.pad_before[axis] -
                   sliding.pad_after[axis];
  }
  node.give(transposed_convolution(node.builder, product, sliding, groups, sizes));
}

void fully_connected(NodeView& node) {
  GraphBuilder& builder = node.builder;
  Product product = product_of(node);
  const Shape weights = builder.shape(product.weights);
  if (weights.size() != 2)
    refuse("its weights {} do not fit its input {}", to_string(weights), to_string(node.input_shape()));
  product.x = common::as_rows(builder, product.x, weights[1]);
  const TensorId rows = matrix_product(builder, product, false, true);
  const Shape declared = with_rank(node.declared_shape(), 1);
  const bool fits =
      declared.back() == weights[0] && element_count(declared) == builder.tensor(rows).elements();
  node.ignore({"keep_dims"});
  node.give(fits ? builder.reshape(rows, declared) : rows);
}

void multiply_matrices(NodeView& node) {
  node.give(
      matrix_product(node.builder, product_of(node), node.flag("transpose_in0"), node.flag("transpose_in1")));
}

// Joins tensors along their first axis. Quantised constants of one type keep their encodings, row by row.
TensorId join_gates(NodeView& node, std::initializer_list<size_t> inputs) {
  GraphBuilder& builder = node.builder;
  std::vector<TensorId> gates;
  for (const size_t input : inputs) gates.push_back(node.input(input));
  const Format format = builder.format(gates[0]);
  const bool stays_quantised = std::ranges::all_of(gates, [&](TensorId id) {
    const Tensor& gate = builder.tensor(id);
    return gate.is_constant && gate.type == format.type && gate.format().is_quantised() && gate.rank() > 0 &&
           (gate.has_one_format() || gate.encoded_axis == 0);
  });
  if (!stays_quantised) return concat(builder, gates, 0, format.is_float() ? format : Format{DataType::kF32});
  std::vector<Encoding> encodings;
  for (TensorId& gate : gates) {
    for (const int64_t row : counting(builder.shape(gate)[0]))
      encodings.push_back(builder.tensor(gate).encoding(row));
    gate = builder.relabel(gate, format);
  }
  Tensor whole = builder.tensor(concat(builder, gates, 0, format));
  whole.encodings = std::move(encodings);
  whole.encoded_axis = 0;
  return builder.constant(std::move(whole));
}

// The inputs' places, in the order input, forget, cell and output gate.
Lstm lstm_operands(NodeView& node, TensorId x) {
  GraphBuilder& builder = node.builder;
  Lstm op{.x = x,
          .input_weights = builder.transpose(join_gates(node, {16, 1, 2, 3}), {1, 0}),
          .recurrent_weights = builder.transpose(join_gates(node, {17, 4, 5, 6}), {1, 0}),
          .bias = join_gates(node, {21, 7, 8, 9}),
          .first_state = node.optional_input(10),
          .first_cell = node.optional_input(11)};
  if (node.optional_input(18) || node.optional_input(19) || node.optional_input(20))
    op.peepholes = pack(builder, {node.input(18), node.input(19), node.input(20)}, 0, {DataType::kF32});
  return op;
}

void unroll_lstm(NodeView& node) {
  GraphBuilder& builder = node.builder;
  if (node.output_count() != 3) refuse("Lstm must have three outputs");
  if (node.real("output_clip_threshold", 0) != 0) refuse("output_clip_threshold is not supported");
  const bool is_sequence = node.input_rank() == 3;
  const bool is_batch_major = !node.flag("time_major") && is_sequence;
  const auto turned = [&](TensorId x) { return is_batch_major ? builder.transpose(x, {1, 0, 2}) : x; };
  Lstm op = lstm_operands(node, turned(builder.reshape(node.input(), with_rank(node.input_shape(), 3))));
  if (const double limit = node.real("cell_clip_threshold", 0); limit > 0) op.cell_limit = limit;
  op.state_format = node.format(0);
  op.cell_format = op.gate_format = op.activated_format =
      op.state_format.is_float() ? op.state_format : kWideFloat;
  if (op.state_format.is_quantised())
    builder.assume(
        "A quantised QNN Lstm rounds only its state; its gates and its cell are computed in fp32.");
  node.ignore({"input_gate_qscale", "forget_gate_qscale", "cell_gate_qscale", "output_gate_qscale",
               "hidden_state_offset", "hidden_state_qscale"});
  const LstmResults results = lstm(builder, op);
  node.give(is_sequence ? turned(results.states) : results.last_state);
  node.give(results.last_cell);
  node.give(results.last_state);
}

}  // namespace

Rules product_rules() {
  return {{"Conv1d", convolve<1>},
          {"Conv2d", convolve<2>},
          {"Conv3d", convolve<3>},
          {"DepthWiseConv1d", convolve<1, true>},
          {"DepthWiseConv2d", convolve<2, true>},
          {"FullyConnected", fully_connected},
          {"Lstm", unroll_lstm,
           "Forwards, without `direction`; with an input gate, and no projection, layer norm or reset."},
          {"MatMul", multiply_matrices},
          {"TransposeConv1d", convolve_transposed<1>},
          {"TransposeConv2d", convolve_transposed<2>},
          {"TransposeConv3d", convolve_transposed<3>}};
}

}  // namespace hexlane::qnn

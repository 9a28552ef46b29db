#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

using enum Function1;

constexpr int64_t kMaxSteps = 4096;

// One direction of a recurrent node, with the steps first and the gates in ONNX's order.
struct Direction {
  TensorId x;                  // [steps, batch, inputs]
  TensorId input_weights;      // [inputs, gates * hidden]
  TensorId recurrent_weights;  // [hidden, gates * hidden]
  std::optional<TensorId> input_bias;
  std::optional<TensorId> recurrent_bias;
  std::optional<TensorId> first_state;
  std::optional<TensorId> first_cell;
  std::optional<TensorId> peepholes;  // [3 * hidden]
  int64_t hidden = 0;
  bool runs_backwards = false;
};

// All the states, [steps, batch, hidden], and then each last one, [batch, hidden].
using RunDirection = std::vector<TensorId> (*)(Call&, const Direction&);

TensorId with_steps_first(Call& call, TensorId x) {
  return call.flag("layout") ? call.builder.transpose(x, {1, 0, 2}) : x;
}

void check_activations(const Call& call, const std::vector<std::string>& usual) {
  const auto stated = call.attribute("activations", usual);
  for (size_t at = 0; at < stated.size(); ++at) {
    if (stated[at] != usual[at % usual.size()]) refuse("activation {} is not supported there", stated[at]);
  }
}

Direction read_direction(Call& call, int64_t gates, int64_t index, int64_t directions) {
  GraphBuilder& builder = call.builder;
  call.shape_of_rank(0, 3, 3);
  const TensorId x = with_steps_first(call, call.input());
  const Shape shape = builder.shape(x);
  const int64_t hidden = call.shape_of_rank(2, 3, 3)[2];
  if (shape[0] > kMaxSteps) refuse("it has {} steps; the limit is {}", shape[0], kMaxSteps);
  if (call.integer_or("hidden_size", hidden) != hidden) refuse("its hidden_size is not that of its weights");
  if (call.has(4) && call.integers(4) != Shape(shape[1], shape[0]))
    refuse("sequences of different lengths are not supported");

  const auto own_part = [&](TensorId all, const Shape& part) {
    if (builder.shape(all) != joined({{directions}, part})) {
      refuse("tensor '{}' has shape {}, but needs {}", builder.tensor(all).name,
             to_string(builder.shape(all)), to_string(joined({{directions}, part})));
    }
    return builder.reshape(builder.slice(all, 0, index, 1), part);
  };
  const auto state = [&](size_t input) -> std::optional<TensorId> {
    if (!call.has(input)) return std::nullopt;
    return own_part(with_steps_first(call, call.input(input)), {shape[1], hidden});
  };
  const int64_t width = gates * hidden;
  Direction direction{
      .x = x,
      .input_weights = builder.transpose(own_part(call.input(1), {width, shape[2]}), {1, 0}),
      .recurrent_weights = builder.transpose(own_part(call.input(2), {width, hidden}), {1, 0}),
      .first_state = state(5),
      .first_cell = state(6),
      .hidden = hidden};
  if (call.has(3)) {
    const TensorId biases = own_part(call.input(3), {2 * width});
    direction.input_bias = builder.slice(biases, 0, 0, width);
    direction.recurrent_bias = builder.slice(biases, 0, width, width);
  }
  if (call.has(7)) direction.peepholes = own_part(call.input(7), {3 * hidden});
  return direction;
}

auto recurrent(int64_t gates, RunDirection run) {
  return [gates, run](Call& call) {
    enum Way : uint8_t { kForward, kReverse, kBoth };
    const size_t way = call.choice("direction", {"forward", "reverse", "bidirectional"});
    const int64_t directions = way == kBoth ? 2 : 1;
    std::vector<std::vector<TensorId>> outputs;
    for (int64_t index = 0; index < directions; ++index) {
      Direction direction = read_direction(call, gates, index, directions);
      direction.runs_backwards = way == kReverse || index == 1;
      const std::vector<TensorId> results = run(call, direction);
      outputs.resize(results.size());
      for (size_t at = 0; at < results.size(); ++at) outputs[at].push_back(results[at]);
    }
    const TensorId states = graph::pack(call.builder, outputs[0], 1, call.format());
    call.give(call.flag("layout") ? call.builder.transpose(states, {2, 0, 1, 3}) : states);
    for (const std::vector<TensorId>& last : std::span(outputs).subspan(1))
      call.give(with_steps_first(call, graph::pack(call.builder, last, 0, call.format())));
  };
}

std::vector<TensorId> run_lstm(Call& call, const Direction& direction) {
  check_activations(call, {"Sigmoid", "Tanh", "Tanh"});
  if (call.flag("input_forget")) refuse("input_forget is not supported");
  GraphBuilder& builder = call.builder;
  const Format format = call.float_format();
  const auto reordered = [&](TensorId gates, const std::vector<int>& order) {
    const std::vector<TensorId> parts = each_of(
        order, [&](int gate) { return builder.slice(gates, -1, gate * direction.hidden, direction.hidden); });
    return graph::concat(builder, parts, builder.tensor(gates).rank() - 1, builder.format(gates));
  };
  const std::vector<int> from_iofc{0, 2, 3, 1};
  graph::Lstm op{.x = direction.x,
                 .input_weights = reordered(direction.input_weights, from_iofc),
                 .recurrent_weights = reordered(direction.recurrent_weights, from_iofc),
                 .first_state = direction.first_state,
                 .first_cell = direction.first_cell,
                 .runs_backwards = direction.runs_backwards,
                 .gate_limit = call.real_or("clip", graph::kInfinity),
                 .gate_format = format,
                 .activated_format = format,
                 .cell_format = format,
                 .state_format = format};
  if (direction.input_bias && direction.recurrent_bias)
    op.bias = reordered(call.arithmetic().add(*direction.input_bias, *direction.recurrent_bias), from_iofc);
  if (direction.peepholes)
    op.peepholes = builder.reshape(reordered(*direction.peepholes, {0, 2, 1}), {3, direction.hidden});
  const graph::LstmResults results = graph::lstm(builder, op);
  return {results.states, results.last_state, results.last_cell};
}

// `step` makes the next state from one step's product with the input weights, and the state before it.
template <typename Step>
std::vector<TensorId> unroll(Call& call, const Direction& direction, Step step) {
  GraphBuilder& builder = call.builder;
  const Format format = call.float_format();
  const TensorId products =
      graph::matrix_product(builder, {direction.x, direction.input_weights, direction.input_bias, format});
  std::vector<TensorId> states = graph::unpack(builder, products, 0);
  const Shape shape{builder.shape(direction.x)[1], direction.hidden};
  TensorId state =
      direction.first_state.value_or(graph::broadcast_to(builder, builder.scalar(0, format), shape));
  for (size_t done = 0; done < states.size(); ++done) {
    TensorId& slot = states[direction.runs_backwards ? states.size() - 1 - done : done];
    slot = state = step(slot, state);
  }
  return {graph::pack(builder, states, 0, format), state};
}

TensorId clipped_sum(Call& call, TensorId a, TensorId b) {
  Arithmetic math = call.arithmetic();
  const TensorId sum = math.add(a, b);
  const double limit = call.real_or("clip", graph::kInfinity);
  return call.has_attribute("clip") ? math(graph::Unary{kClamp, -limit, limit}, sum) : sum;
}

std::vector<TensorId> run_rnn(Call& call, const Direction& direction) {
  const auto stated = call.attribute("activations", std::vector<std::string>{});
  const bool rectifies = !stated.empty() && stated[0] == "Relu";
  check_activations(call, {rectifies ? "Relu" : "Tanh"});
  return unroll(call, direction, [&](TensorId input, TensorId state) {
    const graph::Product recurrence{state, direction.recurrent_weights, direction.recurrent_bias,
                                    call.format()};
    const TensorId sum = clipped_sum(call, input, graph::matrix_product(call.builder, recurrence));
    return call.arithmetic()(rectifies ? kRelu : kTanh, sum);
  });
}

std::vector<TensorId> run_gru(Call& call, const Direction& direction) {
  check_activations(call, {"Sigmoid", "Tanh"});
  GraphBuilder& builder = call.builder;
  Arithmetic math = call.arithmetic();
  const auto part = [&](TensorId all, int64_t first, int64_t count) {
    return builder.slice(all, -1, first * direction.hidden, count * direction.hidden);
  };
  const auto recurrence = [&](int64_t first, int64_t count) {
    graph::Product product{.weights = part(direction.recurrent_weights, first, count),
                           .result = call.format()};
    if (direction.recurrent_bias) product.bias = part(*direction.recurrent_bias, first, count);
    return [&builder, product](TensorId state) mutable {
      product.x = state;
      return graph::matrix_product(builder, product);
    };
  };
  auto for_gates = recurrence(0, 2);
  auto for_candidate = recurrence(2, 1);
  return unroll(call, direction, [&](TensorId input, TensorId state) {
    const TensorId gates = clipped_sum(call, part(input, 0, 2), for_gates(state));
    const TensorId reset = math(kSigmoid, part(gates, 1, 1));
    // One less the update gate, without the cancellation.
    const TensorId renewal = math(kSigmoid, math(kNegate, part(gates, 0, 1)));
    const TensorId remembered = call.flag("linear_before_reset") ? math.multiply(reset, for_candidate(state))
                                                                 : for_candidate(math.multiply(reset, state));
    const TensorId candidate = math(kTanh, clipped_sum(call, part(input, 2, 1), remembered));
    return math.add(state, math.multiply(renewal, math.subtract(candidate, state)));
  });
}

}  // namespace

Rules recurrent_rules() {
  return {
      {"GRU", recurrent(3, run_gru), 6, "activations clip direction hidden_size layout linear_before_reset",
       "Default activations. Up to 4,096 steps, the same for every sequence."},
      {"LSTM", recurrent(4, run_lstm), 8, "activations clip direction hidden_size input_forget layout",
       "As GRU. No `input_forget`."},
      {"RNN", recurrent(1, run_rnn), 6, "activations clip direction hidden_size layout",
       "As GRU, but also with Relu."},
  };
}

}  // namespace hexlane::onnx_import

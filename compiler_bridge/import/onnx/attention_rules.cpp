#include <cmath>

#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

using graph::kInfinity;
using enum Function2;

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

// As [batch, heads, positions, size].
TensorId by_heads(Call& call, size_t input, std::string_view attribute) {
  const Shape shape = call.shape_of_rank(input, 3, 4);
  if (shape.size() == 4) return call.input(input);
  const auto heads = call.attribute<int64_t>(attribute);
  if (heads < 1 || shape[2] % heads != 0) refuse("{} cannot be split into {} heads", to_string(shape), heads);
  const TensorId parts =
      call.builder.reshape(call.input(input), {shape[0], shape[1], heads, shape[2] / heads});
  return call.builder.transpose(parts, {0, 2, 1, 3});
}

void give_like_first_input(Call& call, TensorId heads) {
  if (call.rank() == 4) return call.give(heads);
  const Shape shape = call.builder.shape(heads);
  call.give(call.builder.reshape(call.builder.transpose(heads, {0, 2, 1, 3}),
                                 {shape[0], shape[2], shape[1] * shape[3]}));
}

TensorId with_past(Call& call, size_t input, size_t past) {
  const TensorId present = by_heads(call, input, "kv_num_heads");
  if (!call.has(past) || is_empty(call.shape(past))) return present;
  return graph::concat(call.builder, {call.input(past), present}, 2, call.format(input));
}

// The heads of `rows` that share a head of `shared` become more rows of one product.
TensorId grouped_product(Call& call, TensorId rows, TensorId shared, bool transposes_shared) {
  GraphBuilder& builder = call.builder;
  const Shape shape = builder.shape(rows);
  const int64_t groups = builder.shape(shared)[1];
  if (shape[1] % groups != 0) refuse("{} query heads cannot share {} others", shape[1], groups);
  const TensorId grouped = builder.reshape(rows, {shape[0], groups, shape[1] / groups * shape[2], shape[3]});
  const TensorId product = graph::matrix_product(
      builder, {grouped, shared, std::nullopt, call.float_format()}, false, transposes_shared);
  return builder.reshape(product, {shape[0], shape[1], shape[2], builder.shape(product)[3]});
}

TensorId stated_bias(Call& call, int64_t keys) {
  const Shape shape = call.shape_of_rank(kMask, 1, 4);
  const TensorId bias = call.value(kMask).type == DataType::kBool
                            ? call.arithmetic().select(call.input(kMask), 0.0, -kInfinity)
                            : call.builder.convert(call.input(kMask), call.format());
  if (shape.back() >= keys) return bias;
  graph::Pad op{.before = Shape(shape.size()), .after = Shape(shape.size()), .value = -kInfinity};
  op.after.back() = keys - shape.back();
  return call.builder.apply(op, {bias});
}

// What is added to the scores: the mask, with minus infinity for each key that a query may not see.
std::optional<TensorId> attention_bias(Call& call, int64_t queries, int64_t keys) {
  GraphBuilder& builder = call.builder;
  Arithmetic integers(builder, {DataType::kI64});
  std::optional<TensorId> bias;
  if (call.has(kMask)) bias = stated_bias(call, keys);
  const auto allow = [&](TensorId is_allowed) {
    bias = call.arithmetic().select(is_allowed, bias ? Arithmetic::Term(*bias) : 0.0, -kInfinity);
  };
  const int64_t past = call.has(kPastKey) ? call.shape_of_rank(kKey, 3, 4).end()[-2] : keys;
  const TensorId key = integer_constant(builder, counting(0, keys), {keys});
  TensorId query = integer_constant(builder, counting(keys - past, keys - past + queries), {queries, 1});
  if (call.has(kKeyCounts)) {
    const TensorId counts = builder.reshape(call.input(kKeyCounts), {call.shape()[0], 1, 1, 1});
    allow(integers(kLess, key, counts));
    query = integers.add(query, integers.subtract(counts, static_cast<double>(queries)));
  }
  const int64_t left = call.integer_or("left_window_size", -1);
  const int64_t right = call.flag("is_causal") ? 0 : call.integer_or("right_window_size", -1);
  const auto reach = [&](int64_t size) { return static_cast<double>(std::min(size, keys + queries)); };
  if (left >= 0) allow(integers(kGreaterOrEqual, key, integers.subtract(query, reach(left))));
  if (right >= 0) allow(integers(kLessOrEqual, key, integers.add(query, reach(right))));
  return bias;
}

// A query that sees no key attends to nothing, where a softmax would give NaNs.
TensorId attention_weights(Call& call, TensorId scores, std::optional<TensorId> bias) {
  GraphBuilder& builder = call.builder;
  const TensorId weights = builder.apply(graph::Softmax{3}, {scores}, call.format());
  if (!bias) return weights;
  const TensorId greatest =
      graph::reduce(builder, *bias, graph::Reduce::Kind::kMax, {-1}, true, call.format());
  const TensorId is_blind = call.arithmetic()(kEqual, greatest, -kInfinity);
  if (const Tensor& blind = builder.tensor(is_blind);
      blind.is_constant && std::ranges::max(blind.real_values()) == 0)
    return weights;
  return call.arithmetic().select(is_blind, 0.0, weights);
}

void attention(Call& call) {
  enum Stage : uint8_t { kProduct, kCapped, kBiased, kWeights };
  const int64_t shown = call.integer_or("qk_matmul_output_mode", kProduct);
  if (shown < kProduct || shown > kWeights) refuse("qk_matmul_output_mode {} is not supported", shown);
  if (call.has(kPastKey) != call.has(kPastValue) || (call.has(kPastKey) && call.has(kKeyCounts)))
    refuse("it takes past keys and values together, and then no nonpad_kv_seqlen");
  Arithmetic math = call.arithmetic();
  const TensorId query = by_heads(call, kQuery, "q_num_heads");
  const TensorId key = with_past(call, kKey, kPastKey);
  const TensorId value = with_past(call, kValue, kPastValue);
  const Shape shape = call.builder.shape(query);
  const double scale = call.real_or("scale", 1 / std::sqrt(shape[3]));
  const double cap = call.real_or("softcap", 0);
  const std::optional<TensorId> bias = attention_bias(call, shape[2], call.builder.shape(key)[2]);

  std::array<TensorId, 4> stages{grouped_product(call, math.scale(query, scale), key, true)};
  stages[kCapped] = cap > 0 ? math.multiply(math(Function1::kTanh, math.divide(stages[kProduct], cap)), cap)
                            : stages[kProduct];
  stages[kBiased] = bias ? math.add(stages[kCapped], *bias) : stages[kCapped];
  stages[kWeights] = attention_weights(call, stages[kBiased], bias);
  give_like_first_input(call, grouped_product(call, stages[kWeights], value, false));
  call.give_moved(key, kKey);
  call.give_moved(value, kValue);
  call.give(stages.at(shown));
}

void rotary_embedding(Call& call) {
  GraphBuilder& builder = call.builder;
  const TensorId x = by_heads(call, 0, "num_heads");
  const Shape shape = builder.shape(x);
  const int64_t stated = call.integer_or("rotary_embedding_dim", 0);
  const int64_t turned = stated == 0 ? shape[3] : stated;
  if (turned < 2 || turned % 2 != 0 || turned > shape[3])
    refuse("it cannot turn {} of {} elements", turned, shape[3]);
  const int64_t half = turned / 2;
  const auto table = [&](size_t input) {
    const TensorId rows =
        call.has(3) ? graph::gather(builder, call.input(input), call.input(3), 0) : call.input(input);
    return builder.reshape(rows, {element_count(builder.shape(rows)) / (shape[2] * half), 1, shape[2], half});
  };
  const TensorId cosine = table(1);
  const TensorId sine = table(2);
  const bool interleaves = call.flag("interleaved");
  const TensorId first = builder.slice(x, 3, 0, half, interleaves ? 2 : 1);
  const TensorId second = builder.slice(x, 3, interleaves ? 1 : half, half, interleaves ? 2 : 1);
  Arithmetic wide = call.wide_arithmetic();
  const TensorId real = call.arithmetic().subtract(wide.multiply(cosine, first), wide.multiply(sine, second));
  const TensorId imaginary = call.arithmetic().add(wide.multiply(sine, first), wide.multiply(cosine, second));
  const TensorId pairs = graph::pack(builder, {real, imaginary}, interleaves ? 4 : 3, call.float_format());
  std::vector<TensorId> parts{builder.reshape(pairs, joined({axes_between(shape, 0, 3), {turned}}))};
  if (turned < shape[3]) parts.push_back(builder.slice(x, 3, turned, shape[3] - turned));
  give_like_first_input(call, graph::concat(builder, parts, 3, call.format()));
}

}  // namespace

Rules attention_rules() {
  return {
      {"Attention", attention, 7,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
       "softcap "
       "softmax_precision",
       "The softmax has the run's precision, whatever `softmax_precision` says."},
      {"RotaryEmbedding", rotary_embedding, 4, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace hexlane::onnx_import

// ViT, which normalises before each half of a layer, and BERT, which does so after.

#include <fmt/core.h>

#include "compiler_bridge/workloads/attention.h"
#include "compiler_bridge/workloads/networks.h"

namespace hexlane::workloads {
namespace {

using namespace graph;

constexpr Range kAfterGelu{-0.25, kReach};
constexpr double kVitEpsilon = 1e-6;
constexpr double kBertEpsilon = 1e-12;
constexpr int64_t kTokenTypes = 2;

int64_t head_size(const Sizes& sizes) {
  need_multiple("hidden", sizes.at("hidden"), "heads", sizes.at("heads"));
  return sizes.at("hidden") / sizes.at("heads");
}

TensorId self_attention(Network& net, const std::string& name, TensorId x, const Sizes& sizes,
                        std::optional<TensorId> mask = std::nullopt) {
  const int64_t hidden = sizes.at("hidden");
  const auto project = [&](const std::string& part, const Format& format) {
    return split_heads(net, name + part, net.linear(name + part, x, hidden, format),
                       hidden / head_size(sizes));
  };
  const TensorId queries = project(".query", net.activation());
  const Memory memory{project(".key", net.second_operand()), project(".value", net.second_operand()), mask};
  return net.linear(name + ".output", attend(net, name, queries, {memory}), hidden, net.activation());
}

TensorId feed_forward(Network& net, const std::string& name, TensorId x, const Sizes& sizes) {
  x = net.linear(name + ".up", x, sizes.at("ffn"), net.activation());
  x = net.at(name + ".gelu").apply(Unary{Unary::Kind::kGelu}, {x}, net.activation(kAfterGelu));
  return net.linear(name + ".down", x, sizes.at("hidden"), net.activation());
}

TensorId add_positions(Network& net, TensorId x) {
  const Shape sizes = net.shape(x);
  return net.add("positions", x, net.parameter("positions.table", {sizes[1], sizes[2]}, net.activation()));
}

TensorId first_token(Network& net, TensorId x) {
  const Shape sizes = net.shape(x);
  return net.reshape(net.at("first_token").slice(x, 1, 0, 1), {sizes[0], sizes[2]});
}

// From [batch, positions] of integers, zero for padding, to what is added to the scores.
TensorId padding_mask(Network& net, TensorId attention_mask, int64_t head_size) {
  const Shape sizes = net.shape(attention_mask);
  const Format format = mask_format(net, head_size);
  const TensorId is_token =
      net.at("mask.test").apply(Unary{Unary::Kind::kCast}, {attention_mask}, {DataType::kBool});
  net.at("mask");
  const TensorId mask =
      net.apply(Select{}, {is_token, net.scalar(0, format), net.scalar(hidden_score(head_size), format)});
  return net.reshape(mask, {sizes[0], 1, 1, sizes[1]});
}

}  // namespace

void build_vit(Network& net, const Sizes& sizes) {
  const int64_t batch = sizes.at("batch");
  const int64_t hidden = sizes.at("hidden");
  const int64_t patch = sizes.at("patch");
  need_multiple("image", sizes.at("image"), "patch", patch);
  const int64_t side = sizes.at("image") / patch;
  TensorId x = net.convolve("patches", net.image(batch, sizes.at("image")),
                            {.outputs = hidden, .size = patch, .stride = patch, .is_padded = false});
  x = net.reshape(x, {batch, side * side, hidden});
  const TensorId token = net.parameter("class_token.value", {batch, 1, hidden}, net.format(x));
  x = add_positions(net, net.at("class_token").apply(Concat{1}, {token, x}));
  for (int64_t layer = 0; layer < sizes.at("layers"); ++layer) {
    const std::string name = fmt::format("layer{}", layer);
    TensorId branch =
        self_attention(net, name + ".attention", net.layer_norm(name + ".norm1", x, kVitEpsilon), sizes);
    x = net.add(name + ".add1", x, branch);
    branch = feed_forward(net, name + ".ffn", net.layer_norm(name + ".norm2", x, kVitEpsilon), sizes);
    x = net.add(name + ".add2", x, branch);
  }
  x = net.layer_norm("norm", first_token(net, x), kVitEpsilon);
  net.output(net.linear("classifier", x, sizes.at("classes"), net.activation()), "logits");
}

void build_bert(Network& net, const Sizes& sizes) {
  const int64_t hidden = sizes.at("hidden");
  const auto tokens = [&](const std::string& name) {
    return net.input(name, {sizes.at("batch"), sizes.at("sequence")}, {DataType::kI32});
  };
  TensorId x = net.embed("words", tokens("input_ids"), sizes.at("vocabulary"), hidden);
  const TensorId mask = padding_mask(net, tokens("attention_mask"), head_size(sizes));
  x = net.add("embeddings", x, net.embed("token_types", tokens("token_type_ids"), kTokenTypes, hidden));
  x = net.layer_norm("embeddings.norm", add_positions(net, x), kBertEpsilon);
  for (int64_t layer = 0; layer < sizes.at("layers"); ++layer) {
    const std::string name = fmt::format("layer{}", layer);
    x = net.add(name + ".add1", x, self_attention(net, name + ".attention", x, sizes, mask));
    x = net.layer_norm(name + ".norm1", x, kBertEpsilon);
    x = net.add(name + ".add2", x, feed_forward(net, name + ".ffn", x, sizes));
    x = net.layer_norm(name + ".norm2", x, kBertEpsilon);
  }
  const TensorId pooled = net.linear("pooler", first_token(net, x), hidden, net.activation());
  const Format bounded = net.activation(precision::unit_range(net.format(x).type, true));
  net.output(x, "last_hidden_state");
  net.output(net.at("pooler.tanh").apply(Unary{Unary::Kind::kTanh}, {pooled}, bounded), "pooler_output");
}

}  // namespace hexlane::workloads

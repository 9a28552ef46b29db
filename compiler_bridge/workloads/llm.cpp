// One step of a Llama-style decoder: `sequence` new tokens after `context` cached ones.

#include <fmt/core.h>

#include <cmath>

#include "compiler_bridge/workloads/attention.h"
#include "compiler_bridge/workloads/networks.h"
#include "isa/support/error.h"

namespace hexlane::workloads {
namespace {

using namespace graph;

constexpr double kEpsilon = 1e-5;
constexpr double kRotaryBase = 500000;
constexpr Range kAfterSilu{-0.3, kReach};

class Decoder {
 public:
  Decoder(Network& net, const Sizes& sizes)
      : net_(net),
        sizes_(sizes),
        hidden_(sizes.at("hidden")),
        head_size_(hidden_ / sizes.at("heads")),
        sequence_(sizes.at("sequence")),
        context_(sizes.at("context")) {}

  void build() {
    const TensorId tokens = net_.input("tokens", {sizes_.at("batch"), sequence_}, {DataType::kI32});
    TensorId x = net_.embed("embedding", tokens, sizes_.at("vocabulary"), hidden_);
    make_rotations();
    if (sequence_ > 1) mask_ = causal_mask();
    for (int64_t layer = 0; layer < sizes_.at("layers"); ++layer) {
      const std::string name = fmt::format("layer{}", layer);
      x = net_.add(name + ".add1", x, attention(name, net_.rms_norm(name + ".norm1", x, kEpsilon)));
      x = net_.add(name + ".add2", x, swiglu(name + ".ffn", net_.rms_norm(name + ".norm2", x, kEpsilon)));
    }
    x = net_.reshape(net_.at("last_token").slice(x, 1, sequence_ - 1, 1), {sizes_.at("batch"), hidden_});
    net_.output(net_.head("head", net_.rms_norm("norm", x, kEpsilon), sizes_.at("vocabulary")), "logits");
    for (const auto& [id, name] : new_entries_) net_.output(id, name);
  }

 private:
  TensorId project(const std::string& name, TensorId x, int64_t outputs, bool is_second_operand = false) {
    return net_.linear(name, x, outputs, is_second_operand ? net_.second_operand() : net_.activation(),
                       false);
  }

  // [positions, head size]: element i of a head turns with element i + size / 2.
  void make_rotations() {
    const int64_t half = head_size_ / 2;
    std::vector<double> cosines(sequence_ * head_size_);
    std::vector<double> sines(cosines.size());
    for (int64_t at = 0; at < std::ssize(sines); ++at) {
      const int64_t position = context_ + at / head_size_;
      const double angle = static_cast<double>(position) *
                           std::pow(kRotaryBase, -static_cast<double>(at % half) / static_cast<double>(half));
      cosines[at] = std::cos(angle);
      sines[at] = at % head_size_ < half ? -std::sin(angle) : std::sin(angle);
    }
    cosines_ = net_.at("rotary.cos").constant(cosines, {sequence_, head_size_}, net_.activation({-1, 1}));
    sines_ = net_.at("rotary.sin").constant(sines, {sequence_, head_size_}, net_.activation({-1, 1}));
  }

  TensorId causal_mask() {
    std::vector<double> scores(sequence_ * sequence_);
    for (int64_t at = 0; at < std::ssize(scores); ++at)
      scores[at] = at % sequence_ > at / sequence_ ? hidden_score(head_size_) : 0;
    return net_.at("causal_mask").constant(scores, {sequence_, sequence_}, mask_format(net_, head_size_));
  }

  TensorId rotate(const std::string& name, TensorId x, const Format& result) {
    const Shape sizes = net_.shape(x);
    net_.at(name + ".swap");
    const TensorId halves = net_.reshape(x, {sizes[0], sizes[1], sizes[2], 2, head_size_ / 2});
    const TensorId swapped = net_.reshape(net_.slice(halves, 3, 1, 2, -1), sizes);
    const Binary multiply{Binary::Kind::kMultiply};
    const TensorId along = net_.at(name + ".cos").apply(multiply, {x, cosines_});
    const TensorId across = net_.at(name + ".sin").apply(multiply, {swapped, sines_});
    return net_.at(name + ".rotate").apply(Binary{Binary::Kind::kAdd}, {along, across}, result);
  }

  TensorId attention(const std::string& layer, TensorId x) {
    const std::string name = layer + ".attention";
    const int64_t key_heads = sizes_.at("kv_heads");
    const auto heads_of = [&](const std::string& part, int64_t heads, bool is_second_operand = false) {
      return split_heads(net_, name + part, project(name + part, x, heads * head_size_, is_second_operand),
                         heads);
    };
    const TensorId queries =
        rotate(name + ".query", heads_of(".query", sizes_.at("heads")), net_.activation());
    const TensorId keys = rotate(name + ".key", heads_of(".key", key_heads), net_.second_operand());
    const TensorId values = heads_of(".value", key_heads, true);
    new_entries_.emplace_back(keys, layer + ".new_keys");
    new_entries_.emplace_back(values, layer + ".new_values");

    std::vector<Memory> memories;
    if (context_ > 0) {
      const Shape cache{sizes_.at("batch"), key_heads, context_, head_size_};
      memories.push_back({net_.input(layer + ".keys", cache, net_.second_operand()),
                          net_.input(layer + ".values", cache, net_.second_operand())});
    }
    memories.push_back({keys, values, mask_});
    return project(name + ".output", attend(net_, name, queries, memories), hidden_);
  }

  TensorId swiglu(const std::string& name, TensorId x) {
    TensorId gate = project(name + ".gate", x, sizes_.at("ffn"));
    gate = net_.at(name + ".silu").apply(Unary{Unary::Kind::kSilu}, {gate}, net_.activation(kAfterSilu));
    const TensorId up = project(name + ".up", x, sizes_.at("ffn"));
    x = net_.at(name + ".multiply").apply(Binary{Binary::Kind::kMultiply}, {gate, up}, net_.activation());
    return project(name + ".down", x, hidden_);
  }

  Network& net_;
  const Sizes& sizes_;
  int64_t hidden_;
  int64_t head_size_;
  int64_t sequence_;
  int64_t context_;
  TensorId cosines_ = 0;
  TensorId sines_ = 0;
  std::optional<TensorId> mask_;
  std::vector<std::pair<TensorId, std::string>> new_entries_;
};

}  // namespace

void build_llm(Network& net, const Sizes& sizes) {
  constexpr int64_t kLargestHead = 1024;
  need_multiple("hidden", sizes.at("hidden"), "heads", sizes.at("heads"));
  need_multiple("heads", sizes.at("heads"), "kv_heads", sizes.at("kv_heads"));
  if (const int64_t size = sizes.at("hidden") / sizes.at("heads"); size % 2 != 0 || size > kLargestHead)
    refuse("a head has hidden / heads = {} elements, which must be even and at most {}", size, kLargestHead);
  Decoder(net, sizes).build();
}

}  // namespace hexlane::workloads

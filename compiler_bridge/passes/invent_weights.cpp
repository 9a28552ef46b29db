// Each tensor is stood for by a small sample of its values, which is pushed through the graph. A
// convolution's weights follow from its sample's energy; other constants are tried at several levels.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "compiler_bridge/graph/real_functions.h"
#include "compiler_bridge/passes/passes.h"
#include "isa/support/error.h"
#include "isa/support/random.h"

namespace hexlane::passes {
namespace {

using namespace graph;
using Sample = std::vector<double>;
using Palette = std::array<int64_t, 256>;

constexpr size_t kSampleSize = 512;
constexpr double kWantedDeviation = 26;  // In steps: five deviations each way fit 8 bits.
constexpr int kLevels = 32;

double mean_of(const Sample& sample, int power) {
  double sum = 0;
  for (const double value : sample) sum += power == 1 ? value : value * value;
  return sum / static_cast<double>(sample.size());
}

double deviation_of(const Sample& sample) {
  return std::sqrt(std::max(0.0, mean_of(sample, 2) - std::pow(mean_of(sample, 1), 2)));
}

// Stored values around `centre`, in opposite pairs so that their mean is exact.
Palette bell_palette(const Tensor& tensor, int64_t centre, double deviation) {
  Random random(0);
  Palette palette{};
  for (size_t at = 0; at < palette.size(); at += 2) {
    const int64_t offset = std::llround(std::min(std::abs(random.bell()) * deviation, 1e9));
    palette[at] = std::clamp(centre + offset, info(tensor.type).min, info(tensor.type).max);
    palette[at + 1] = std::clamp(centre - offset, info(tensor.type).min, info(tensor.type).max);
  }
  return palette;
}

// Rounding changes the spread of small values, so the right width is searched for.
Palette palette_with_deviation(const Tensor& tensor, double deviation) {
  const int64_t zero = tensor.encoding().zero_point;
  const double room =
      static_cast<double>(std::min(zero - info(tensor.type).min, info(tensor.type).max - zero));
  double low = 0;
  double high = std::max(1.0, std::min(2 * deviation + 1, room / 2));
  for (int step = 0; step < 12; ++step) {
    const Palette palette = bell_palette(tensor, zero, (low + high) / 2);
    (deviation_of(Sample(palette.begin(), palette.end())) < deviation ? low : high) = (low + high) / 2;
  }
  return bell_palette(tensor, zero, high);
}

// How far a sample is from filling the tensor's range well; lower is better.
double misfit(const Tensor& tensor, const Sample& sample) {
  Sample stored;
  double at_rails = 0;
  for (const double value : sample) {
    const int64_t code = tensor.quantise(value);
    // An encoding that starts at zero stands for a ReLU, so resting there is natural.
    const bool saturated = code == info(tensor.type).min || code == info(tensor.type).max;
    if (saturated && code != tensor.encoding().zero_point) at_rails += 1.0 / kSampleSize;
    stored.push_back(static_cast<double>(code));
  }
  const double off_centre =
      std::abs(mean_of(stored, 1) - static_cast<double>(tensor.encoding().zero_point)) / 256;
  return std::abs(std::log((deviation_of(stored) + 0.1) / kWantedDeviation)) + 10 * at_rails + off_centre;
}

class Inventor {
 public:
  Inventor(Graph& graph, uint64_t seed) : graph_(graph), random_(seed), samples_(graph.tensors.size()) {}

  void run() {
    for (const TensorId input : graph_.inputs) {
      const Tensor& tensor = graph_.tensors[input];
      if (tensor.encodings.empty()) continue;
      samples_[input] = draw(
          [&] { return tensor.dequantise(random_.between(info(tensor.type).min, info(tensor.type).max)); });
    }
    for (const Node& node : graph_.nodes) {
      for (const TensorId input : node.inputs) {
        if (samples_[input].empty() && graph_.tensors[input].data) samples_[input] = sample_constant(input);
      }
      const Tensor& output = graph_.tensors[node.output()];
      Sample result = std::visit([&](const auto& op) { return propagate(op, node); }, node.op);
      for (double& value : result) value = output.dequantise(output.quantise(value));
      // Two operands of a later node must not look correlated.
      for (size_t at = 1; at < kSampleSize; ++at) std::swap(result[at], result[random_.word() % (at + 1)]);
      samples_[node.output()] = std::move(result);
    }
  }

 private:
  using Formula = std::function<double(size_t)>;

  static Sample compute(const Formula& formula) {
    Sample sample(kSampleSize);
    for (size_t at = 0; at < kSampleSize; ++at) sample[at] = formula(at);
    return sample;
  }

  static Sample draw(const std::function<double()>& next) {
    return compute([&](size_t) { return next(); });
  }

  Sample sample_constant(TensorId id) {
    const Sample values = graph_.tensors[id].real_values();
    return draw([&] { return values[random_.word() % values.size()]; });
  }

  static Encoding typical_encoding(const Tensor& tensor) {
    // Unquantised constants are drawn as fixed-point numbers.
    if (tensor.encodings.empty()) return {info(tensor.type).is_float ? 1.0 / 64 : 1, 0};
    double scales = 0;
    for (const Encoding& encoding : tensor.encodings) scales += encoding.scale;
    return {scales / static_cast<double>(tensor.encodings.size()), tensor.encoding().zero_point};
  }

  // A description of the constant with one encoding and an integer type.
  Tensor simplified(TensorId id) const {
    const Tensor& tensor = graph_.tensors[id];
    return {.type = info(tensor.type).is_float ? DataType::kI16 : tensor.type,
            .encodings = {typical_encoding(tensor)}};
  }

  void use_palette(TensorId id, const Palette& palette) {
    const Tensor model = simplified(id);
    samples_[id] = compute([&](size_t at) { return model.dequantise(palette[at % palette.size()]); });
  }

  void fill(TensorId id, const Palette& palette) {
    Tensor& tensor = graph_.tensors[id];
    use_palette(id, palette);
    if (info(tensor.type).bits == 8) {
      Seeded seeded{random_.word()};
      std::ranges::transform(palette, seeded.palette.begin(),
                             [](int64_t value) { return static_cast<uint8_t>(value); });
      tensor.data = Blob(seeded, tensor.bytes());
      return;
    }
    Bytes bytes(tensor.bytes());
    for (int64_t at = 0; at < tensor.elements(); ++at) {
      const size_t pick = random_.word() % palette.size();
      if (info(tensor.type).is_float) {
        store_float(tensor.type, bytes.data(), at, static_cast<float>(samples_[id][pick]));
      } else {
        store_integer(tensor.type, bytes.data(), at, palette[pick]);
      }
    }
    tensor.data = Blob(std::move(bytes));
  }

  // A bias: near zero, and small beside the result.
  void invent_offset(const Node& node, size_t input) {
    if (input >= node.inputs.size() || graph_.tensors[node.inputs[input]].data) return;
    const Tensor model = simplified(node.inputs[input]);
    const double steps =
        kWantedDeviation / 8 * graph_.tensors[node.output()].encoding().scale / model.encoding().scale;
    fill(node.inputs[input], palette_with_deviation(model, steps));
  }

  void invent_by_trial(const Node& node, size_t input, const Formula& formula) {
    if (input >= node.inputs.size()) return;
    const TensorId id = node.inputs[input];
    if (!graph_.tensors[id].is_constant || graph_.tensors[id].data) return;
    const Tensor model = simplified(id);
    const int64_t zero = model.encoding().zero_point;
    std::pair best(HUGE_VAL, Palette{});
    for (const int64_t end : {info(model.type).max, info(model.type).min}) {
      for (int level = 0; level < kLevels && end != zero; ++level) {
        const auto reach = static_cast<double>(end - zero);
        const double distance = std::copysign(std::pow(std::abs(reach), (level + 1.0) / kLevels), reach);
        const double spread = graph_.tensors[id].elements() > 1 ? std::abs(distance) / 8 : 0;
        const Palette palette = bell_palette(model, zero + std::llround(distance), spread);
        use_palette(id, palette);
        const double score = misfit(graph_.tensors[node.output()], compute(formula));
        if (score < best.first) best = {score, palette};
      }
    }
    fill(id, best.second);
  }

  double operand(const Node& node, size_t input, size_t at, double absent = 0) const {
    return input < node.inputs.size() && !samples_[node.inputs[input]].empty()
               ? samples_[node.inputs[input]][at]
               : absent;
  }

  // Of the first input, which is invented first if it is itself a constant.
  const Sample& first_input(const Node& node) {
    invent_by_trial(node, 0, [&](size_t at) { return operand(node, 0, at); });
    return samples_[node.inputs[0]];
  }

  Sample scale_and_shift(const Node& node, const Sample& x) {
    invent_offset(node, 2);
    const Formula formula = [&](size_t at) { return x[at] * operand(node, 1, at, 1) + operand(node, 2, at); };
    invent_by_trial(node, 1, formula);
    return compute(formula);
  }

  Sample propagate(const Convolution&, const Node& node) {
    const Tensor& weights = graph_.tensors[node.inputs[1]];
    const int64_t products = weights.elements() / weights.shape.back();
    const double gain =
        std::sqrt(static_cast<double>(products) * std::max(mean_of(first_input(node), 2), 1e-30));
    if (!weights.data) {
      const Tensor& output = graph_.tensors[node.output()];
      // Behind a ReLU only half of the bell is kept, so it can be twice as wide.
      const double widening = output.encoding().zero_point == info(output.type).min ? 2 : 1;
      const Tensor model = simplified(node.inputs[1]);
      fill(node.inputs[1],
           palette_with_deviation(
               model, widening * kWantedDeviation * output.encoding().scale / gain / model.encoding().scale));
    }
    invent_offset(node, 2);
    const double deviation = gain * std::sqrt(mean_of(samples_[node.inputs[1]], 2));
    return compute([&](size_t at) { return random_.bell() * deviation + operand(node, 2, at); });
  }

  Sample propagate(const Norm&, const Node& node) {
    const Sample& x = first_input(node);
    const double mean = mean_of(x, 1);
    const double deviation = std::max(deviation_of(x), 1e-30);
    return scale_and_shift(node, compute([&](size_t at) { return (x[at] - mean) / deviation; }));
  }

  Sample propagate(const ScaleShift&, const Node& node) { return scale_and_shift(node, first_input(node)); }

  Sample propagate(const Binary& op, const Node& node) {
    const Formula formula = [&](size_t at) {
      return evaluate(op.kind, operand(node, 0, at, 1), operand(node, 1, at, 1));
    };
    for (const size_t side : {0, 1}) invent_by_trial(node, side, formula);
    return compute(formula);
  }

  Sample propagate(const Unary& op, const Node& node) {
    const Sample& x = first_input(node);
    return compute([&](size_t at) { return evaluate(op.kind, x[at]); });
  }

  template <typename Other>
  Sample propagate(const Other&, const Node& node) {
    return first_input(node);
  }

  Graph& graph_;
  Random random_;
  std::vector<Sample> samples_;
};

}  // namespace

void invent_weights(Graph& graph, uint64_t seed) {
  if (std::ranges::none_of(graph.tensors,
                           [](const Tensor& tensor) { return tensor.is_constant && !tensor.data; }))
    return;
  Inventor(graph, seed).run();
  graph.assumptions.push_back(fmt::format(
      "The weights are invented from seed {}: the cycles hold, but the outputs mean nothing.", seed));
}

}  // namespace hexlane::passes

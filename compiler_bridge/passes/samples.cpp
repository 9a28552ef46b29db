#include "compiler_bridge/passes/samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler_bridge/reference/interpreter.h"
#include "isa/support/random.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr double kDeviationsInRange = 256.0 / 26;  // About five each way.
constexpr double kLargest = 1e18;
constexpr int kLevels = 32;
constexpr double kFloatReach = 256;  // Float levels are from its inverse up to it.

double lowest_of(const Format& format) { return format.real(static_cast<double>(info(format.type).min)); }
double highest_of(const Format& format) { return format.real(static_cast<double>(info(format.type).max)); }

// In opposite pairs, so that their mean is exact.
const Sample& unit_bell() {
  static const Sample bell = [] {
    Random random(0);
    Sample values(kSampleSize);
    for (size_t at = 0; at < kSampleSize; ++at) {
      values[at] = at >= Seeded::kEntries ? values[at - Seeded::kEntries]
                   : at % 2 == 0          ? std::abs(random.bell())
                                          : -values[at - 1];
    }
    return values;
  }();
  return bell;
}

}  // namespace

double mean_of(const Sample& sample) {
  return std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
}

double mean_square_of(const Sample& sample) {
  return std::inner_product(sample.begin(), sample.end(), sample.begin(), 0.0) /
         static_cast<double>(sample.size());
}

double deviation_of(const Sample& sample) {
  return std::sqrt(std::max(0.0, mean_square_of(sample) - std::pow(mean_of(sample), 2)));
}

Sample rounded_to(const Format& format, Sample sample) {
  for (double& value : sample)
    value = std::isnan(value) ? 0 : std::clamp(format.real(format.nearest(value)), -kLargest, kLargest);
  return sample;
}

double wanted_deviation(const Format& format) {
  if (format.is_float()) return 1;
  const int bits = std::min(info(format.type).bits, format.is_plain() ? 8 : 16);
  return std::ldexp(format.scale(), bits) / kDeviationsInRange;
}

double misfit(const Format& format, const Sample& sample) {
  const Sample held = rounded_to(format, sample);
  const auto at_rails = static_cast<double>(std::ranges::count_if(held, [&](double value) {
    // An encoding that starts at zero stands for a ReLU, so resting there is natural.
    return !format.is_float() && value != 0 && (value == lowest_of(format) || value == highest_of(format));
  }));
  const double wanted = wanted_deviation(format);
  return std::abs(std::log(deviation_of(held) / wanted + 0.004)) + 10 * at_rails / kSampleSize +
         std::abs(mean_of(held)) / wanted / kDeviationsInRange;
}

Sample apply_to_samples(const Graph& graph, const Node& node, const std::vector<Sample>& inputs) {
  Graph small;
  Node step{.op = node.op};
  const Shape shape{kSampleSize};
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Format format = typical_format(graph.tensors[node.inputs[at]]);
    Sample stored = inputs[at];
    for (double& value : stored) value = format.nearest(value);
    step.inputs.push_back(small.add(Tensor::holding("", format, shape, stored)));
  }
  const Format format = graph.tensors[node.output()].format();
  step.outputs = {small.add(Tensor::of("", format, shape))};
  Sample result = reference::nearest_results(small, step, {}).low;
  for (double& value : result) value = format.real(value);
  return result;
}

Sample bell_palette(const Format& format, double centre, double deviation) {
  Sample palette = unit_bell();
  for (double& value : palette) value = centre + value * deviation;
  return rounded_to(format, palette);
}

// Rounding changes the spread of small integers, so the right width is searched for.
Sample centred_palette(const Format& format, double deviation) {
  if (format.is_float()) return bell_palette(format, 0, std::min(deviation, kFloatReach));
  const double room = std::min(-lowest_of(format), highest_of(format));
  double low = 0;
  double high = std::max(format.scale(), std::min(2 * deviation + format.scale(), room / 2));
  for (int step = 0; step < 12; ++step) {
    const double middle = (low + high) / 2;
    (deviation_of(bell_palette(format, 0, middle)) < deviation ? low : high) = middle;
  }
  return bell_palette(format, 0, high);
}

Sample counting_palette(int64_t first, int64_t count) {
  Sample palette(kSampleSize);
  for (int64_t at = 0; at < std::ssize(palette); ++at) {
    const int64_t step = at % Seeded::kEntries * count / Seeded::kEntries;
    palette[at] = static_cast<double>(first + step);
  }
  return palette;
}

std::vector<Sample> level_palettes(const Format& format, bool has_spread) {
  const double least = format.is_float() ? 1 / kFloatReach : format.scale();
  std::vector<Sample> palettes;
  for (const double end :
       format.is_float() ? Sample{kFloatReach} : Sample{highest_of(format), lowest_of(format)}) {
    for (int level = 1; level <= kLevels && end != 0; ++level) {
      const double size = least * std::pow(std::abs(end) / least, static_cast<double>(level) / kLevels);
      const double centre = format.real(format.nearest(std::copysign(size, end)));
      palettes.push_back(bell_palette(format, centre, has_spread ? size / 8 : 0));
    }
  }
  return palettes;
}

Format typical_format(const Tensor& constant) {
  if (constant.encodings.size() < 2) return constant.format();
  double scales = 0;
  int64_t zero_points = 0;
  for (const Encoding& encoding : constant.encodings) {
    scales += encoding.scale;
    zero_points += encoding.zero_point;
  }
  const int64_t count = std::ssize(constant.encodings);
  return {constant.type, Encoding{scales / static_cast<double>(count), zero_points / count}};
}

Blob draw_from(const Sample& palette, const Tensor& constant, uint64_t seed) {
  const Format format = typical_format(constant);
  Sample stored;
  for (size_t at = 0; at < Seeded::kEntries; ++at) {
    stored.push_back(format.nearest(palette[at]));
    // An entry is a byte, and so two 4-bit values. Turning the index's bits gives an unrelated second one.
    if (format.type == DataType::kI4)
      stored.push_back(format.nearest(palette[std::rotl(static_cast<uint8_t>(at), 3)]));
  }
  const Blob seeded(Seeded{seed, encode(format.type, stored)}, constant.bytes());
  return constant.elements() > Seeded::kEntries ? seeded : Blob(seeded.bytes());
}

}  // namespace hexlane::passes

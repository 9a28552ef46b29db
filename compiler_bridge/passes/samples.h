#pragma once

#include "compiler_bridge/graph/graph.h"

// While weights are invented, a few of a tensor's real values stand for all of them.
namespace hexlane::passes {

using Sample = std::vector<double>;
inline constexpr size_t kSampleSize = 512;

double mean_of(const Sample& sample);
double mean_square_of(const Sample& sample);
double deviation_of(const Sample& sample);

// As the format holds them. An infinity becomes merely large, and a NaN zero.
Sample rounded_to(const graph::Format& format, Sample sample);

// The spread of values that use a format well, and how far a sample is from that; lower is better.
double wanted_deviation(const graph::Format& format);
double misfit(const graph::Format& format, const Sample& sample);

// What an element-wise node makes of a sample of each of its inputs.
Sample apply_to_samples(const graph::Graph& graph, const graph::Node& node,
                        const std::vector<Sample>& inputs);

// A palette is a sample of the values that a constant is drawn from, each one that its format holds.
Sample bell_palette(const graph::Format& format, double centre, double deviation);
Sample centred_palette(const graph::Format& format, double deviation);
Sample counting_palette(int64_t first, int64_t count);

// Palettes of about one value each, at sizes all over the format's range.
std::vector<Sample> level_palettes(const graph::Format& format, bool has_spread);

// With the mean of the constant's encodings.
graph::Format typical_format(const graph::Tensor& constant);

// Contents for the constant. Unless it is small, they are a seed, and no bytes are made.
Blob draw_from(const Sample& palette, const graph::Tensor& constant, uint64_t seed);

}  // namespace hexlane::passes

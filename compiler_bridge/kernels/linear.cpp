// Linear functions of 8-bit inputs, with 16-bit multipliers where those are precise enough.

#include "compiler_bridge/kernels/linear.h"

#include <cmath>

#include "compiler_bridge/kernels/lanes/lane_math.h"
#include "compiler_bridge/kernels/lanes/unsigned_bytes.h"

namespace hexlane::kernels {
namespace {

constexpr int kMostFractionBits = 15;   // What vnarrow.h can shift out.
constexpr int kLeastFractionBits = 10;  // Each rounded multiplier then costs at most 1/16 of a step.
constexpr double kMiddleByte = 127.5;
constexpr int64_t kLongestFoldedRow = 4096;

// slope * (x - zero_point), in output steps.
struct Term {
  double slope;
  int64_t zero_point;

  int64_t multiplier(int bits) const { return std::llround(std::ldexp(slope, bits)); }

  // Makes the term exact in the middle of the range, which halves the multiplier's worst error.
  double correction(int bits) const {
    return std::ldexp(slope * (kMiddleByte - static_cast<double>(zero_point)), bits) -
           static_cast<double>(multiplier(bits)) * kMiddleByte;
  }
};

std::optional<int> fraction_bits(double steepest, double largest_intercept) {
  for (int bits = kMostFractionBits; bits >= kLeastFractionBits; --bits) {
    if (std::ldexp(steepest, bits) < INT16_MAX && std::ldexp(largest_intercept, bits) < 0x1p30) return bits;
  }
  return std::nullopt;
}

// (the sum of x[i] * multipliers[i] + intercept) >> bits. A multiplier has a vector for the even bytes
// and one for the odd.
Vector fixed_point(KernelBuilder& builder, std::span<const Vector> x,
                   const std::vector<std::array<Vector, 2>>& multipliers, const Quarters& intercept,
                   Scalar bits) {
  std::vector<Pair> wide;
  for (const Vector bytes : x) wide.push_back(builder.pair(Op::kVzxtUb, {bytes}));
  std::array<Vector, 2> halves;
  for (size_t odd = 0; odd < 2; ++odd) {
    const auto part = [&](size_t input) { return odd == 0 ? wide[input].low() : wide[input].high(); };
    const Pair sum = builder.pair(Op::kVcombine, {intercept[2 * odd + 1], intercept[2 * odd]});
    for (size_t input = 0; input < x.size(); ++input)
      builder.emit(Op::kVmpyHAcc, {sum, part(input), multipliers[input][odd]});
    halves[odd] = builder.vector(Op::kVnarrowH, {sum.high(), sum.low(), bits});
  }
  return builder.vector(Op::kVsatUb, {halves[1], halves[0]});
}

Quarters load_quarters(KernelBuilder& builder, Address from) {
  Quarters quarters;
  for (int64_t at = 0; at < 4; ++at) quarters[at] = builder.load(from + at * builder.vector_bytes());
  return quarters;
}

// How many short rows to treat as one, so that fewer lanes go to waste.
int64_t rows_to_fold(int64_t rows, int64_t period, int64_t vector_bytes) {
  const auto vectors = [&](int64_t fold) {
    const int64_t unaligned_cost = period * fold % vector_bytes == 0 ? 2 : 3;
    return unaligned_cost * ceil_div(period * fold, vector_bytes) * (rows / fold + 2);
  };
  int64_t best = 1;
  for (int64_t fold = 2; fold <= rows && period * fold <= kLongestFoldedRow; ++fold) {
    if (rows % fold == 0 && vectors(fold) < vectors(best)) best = fold;
  }
  return best;
}

}  // namespace

LaneProgram scale_and_shift(const KernelContext& context, size_t input, const std::vector<double>& scale,
                            const std::vector<double>& shift) {
  const Encoding from = unsigned_encoding(context.input(input));
  const Encoding to = unsigned_encoding(context.output());
  const int64_t bytes = context.machine.vector.bytes;
  const int64_t period = std::ssize(scale);
  const int64_t elements = context.input(input).elements();
  const int64_t columns = period * rows_to_fold(elements / period, period, bytes);
  // Far beyond saturation, and still finite in fp32.
  const auto bounded = [](double steps) { return std::clamp(steps, -1e18, 1e18); };
  const auto term = [&](int64_t at) {
    return Term{bounded(scale[at % period] * from.scale / to.scale), from.zero_point};
  };
  const auto intercept = [&](int64_t at) {
    return bounded(shift[at % period] / to.scale) + static_cast<double>(to.zero_point);
  };
  double steepest = 0;
  double largest = 0;
  for (int64_t at = 0; at < period; ++at) {
    steepest = std::max(steepest, std::abs(term(at).slope));
    largest = std::max(largest, std::abs(intercept(at)));
  }

  LaneProgram program{.inputs = {context.node.inputs[input]}, .shape = {elements / columns, columns}};
  if (const auto found = fraction_bits(steepest, largest)) {
    const int bits = *found;
    for (int64_t first = 0; first < columns; first += bytes) {
      append_widened_lanes<int16_t>(program.table, first, columns, bytes,
                                    [&](int64_t at) { return term(at).multiplier(bits); });
      append_widened_lanes<int32_t>(program.table, first, columns, bytes, [&](int64_t at) {
        return std::llround(std::ldexp(intercept(at), bits) + term(at).correction(bits));
      });
    }
    program.packets = 4.5;
    program.unroll = 4;
    program.prepare = [bytes, bits](KernelBuilder& builder, Address table) -> LaneFunction {
      const std::array multiplier{builder.load(table), builder.load(table + bytes)};
      const Quarters offsets = load_quarters(builder, table + 2 * bytes);
      return [=, &builder, count = builder.constant(bits)](std::span<const Vector> x) {
        return fixed_point(builder, x, {multiplier}, offsets, count);
      };
    };
  } else {
    for (int64_t first = 0; first < columns; first += bytes) {
      append_widened_lanes<float>(program.table, first, columns, bytes,
                                  [&](int64_t at) { return term(at).slope; });
      append_widened_lanes<float>(program.table, first, columns, bytes, intercept);
    }
    program.packets = 10;
    program.unroll = 2;
    program.prepare = [bytes, from](KernelBuilder& builder, Address table) -> LaneFunction {
      const Quarters slopes = load_quarters(builder, table);
      const Quarters offsets = load_quarters(builder, table + 4 * bytes);
      return [=, &builder, zero = builder.splat(Op::kVsplatB, from.zero_point)](std::span<const Vector> x) {
        Quarters words = widen_difference(builder, x[0], zero);
        for (size_t at = 0; at < words.size(); ++at) {
          words[at] = multiply_add(Floats::from({&builder, words[at]}), {&builder, slopes[at]},
                                   {&builder, offsets[at]})
                          .rounded()
                          .lanes;
        }
        return saturate_to_bytes(builder, words);
      };
    };
  }
  program.table_per_chunk = std::ssize(program.table) / ceil_div(columns, bytes);
  return program;
}

std::optional<LaneProgram> weighted_sum(const KernelContext& context, double sign) {
  const Encoding a = unsigned_encoding(context.input(0));
  const Encoding b = unsigned_encoding(context.input(1));
  const Encoding to = unsigned_encoding(context.output());
  const std::array terms{Term{a.scale / to.scale, a.zero_point},
                         Term{sign * b.scale / to.scale, b.zero_point}};
  const auto found = fraction_bits(std::max(a.scale, b.scale) / to.scale, static_cast<double>(to.zero_point));
  if (!found) return std::nullopt;
  const int bits = *found;
  const int64_t intercept =
      (to.zero_point << bits) + std::llround(terms[0].correction(bits) + terms[1].correction(bits));
  LaneProgram program{
      .inputs = context.node.inputs, .shape = context.output().shape, .packets = 6.5, .unroll = 4};
  program.prepare = [=](KernelBuilder& builder, Address) -> LaneFunction {
    std::vector<std::array<Vector, 2>> multipliers;
    for (const Term& term : terms) {
      const Vector multiplier = builder.splat(Op::kVsplatH, term.multiplier(bits));
      multipliers.push_back({multiplier, multiplier});
    }
    const Vector offset = builder.splat(Op::kVsplatW, intercept);
    return [=, &builder, count = builder.constant(bits)](std::span<const Vector> x) {
      return fixed_point(builder, x, multipliers, {offset, offset, offset, offset}, count);
    };
  };
  return program;
}

}  // namespace hexlane::kernels

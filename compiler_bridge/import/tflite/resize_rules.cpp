#include <algorithm>
#include <cmath>

#include "compiler_bridge/import/tflite/integer_math.h"
#include "isa/support/error.h"

namespace hexlane::tflite {
namespace {

using graph::Interpolate;
using enum Binary::Kind;

constexpr int kPositionBits = 10;  // Of the signed kernels' fixed-point positions.
constexpr int64_t kMaxSize = 1 << 20;

// How one axis of the result lies over the input's.
struct Sampling {
  int64_t axis;
  int64_t from;
  int64_t to;
  bool aligns_corners;
  bool centres_pixels;

  int64_t trimmed() const { return aligns_corners && to > 1 ? 1 : 0; }
  float step() const { return static_cast<float>(from - trimmed()) / static_cast<float>(to - trimmed()); }

  double float_position(int64_t at) const {
    const auto index = static_cast<float>(at);
    return centres_pixels ? (index + 0.5F) * step() - 0.5F : index * step();
  }

  double fixed_position(int64_t at) const {
    const int64_t steps = to - trimmed();
    const int64_t step = (((from - trimmed()) << kPositionBits) + steps / 2) / steps;
    const int64_t offset = centres_pixels ? step / 2 - (1 << (kPositionBits - 1)) : 0;
    return std::ldexp(at * step + offset, -kPositionBits);
  }

  int64_t nearest(int64_t at) const {
    const float position = (static_cast<float>(at) + (centres_pixels ? 0.5F : 0)) * step();
    return std::min<int64_t>(aligns_corners ? std::round(position) : std::floor(position), from - 1);
  }
};

// The option that aligns corners is followed by the one that centres pixels.
std::array<Sampling, 2> read_samplings(const Operation& op, int corners_field) {
  const Shape input = op.builder.shape(op.input_of_rank(0, 4));
  const Shape sizes = op.integers(1, 2);
  if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > kMaxSize)
    refuse("its new size {} must be from 1 to {}", to_string(sizes), kMaxSize);
  const bool aligns = op.options().flag(corners_field);
  const bool centres = op.options().flag(corners_field + 1);
  return {{{1, input[1], sizes[0], aligns, centres}, {2, input[2], sizes[1], aligns, centres}}};
}

TensorId nearest_along(GraphBuilder& builder, TensorId x, const Sampling& sampling) {
  std::vector<double> sources(sampling.to);
  bool only_repeats = sampling.to % sampling.from == 0;
  for (int64_t at = 0; at < sampling.to; ++at) {
    sources[at] = sampling.nearest(at);
    only_repeats = only_repeats && sampling.nearest(at) == at / (sampling.to / sampling.from);
  }
  if (!only_repeats)
    return graph::gather(builder, x, builder.constant(sources, {sampling.to}, kInt32), sampling.axis);
  Shape shape = builder.shape(x);
  Shape apart = graph::around_axes(shape, sampling.axis + 1, sampling.axis + 1);
  x = builder.reshape(x, apart);
  apart[1] = sampling.to / sampling.from;
  shape[sampling.axis] = sampling.to;
  return builder.reshape(graph::broadcast_to(builder, x, apart), shape);
}

TensorId resize_nearest(const Operation& op) {
  const auto [rows, columns] = read_samplings(op, 0);
  return nearest_along(op.builder, nearest_along(op.builder, op.input(0), columns), rows);
}

Interpolate interpolation(const Sampling& sampling, bool is_fixed_point) {
  Interpolate taps{sampling.axis, 2};
  for (int64_t at = 0; at < sampling.to; ++at) {
    const double position = std::clamp<double>(
        is_fixed_point ? sampling.fixed_position(at) : sampling.float_position(at), 0, sampling.from - 1);
    const auto before = static_cast<int64_t>(position);
    const double fraction = position - static_cast<double>(before);
    taps.sources.insert(taps.sources.end(), {before, std::min(before + 1, sampling.from - 1)});
    taps.weights.insert(taps.weights.end(), {1 - fraction, fraction});
  }
  return taps;
}

// An interpolation whose weights have been multiplied by 2^bits, the least power that makes them whole.
struct WholeTaps {
  explicit WholeTaps(Interpolate real) : taps(std::move(real)) {
    const auto is_whole = [](double weight) { return weight == std::floor(weight); };
    for (; !std::ranges::all_of(taps.weights, is_whole); ++bits) {
      for (double& weight : taps.weights) weight *= 2;
    }
  }

  Interpolate taps;
  int bits = 0;
};

// The narrowest plain format that holds values of `type` times 2^bits.
Format widened(DataType type, int bits) {
  if (info(type).bits + bits > 16) return kInt32;
  return {info(type).min < 0 ? DataType::kI16 : DataType::kU16};
}

// Where the second sum would not fit, it is made in a high and a low part. The result has one more bit than
// the high part, which is set if the low part leaves anything over, so that it rounds as the whole would.
TensorId interpolate_in_parts(GraphBuilder& builder, TensorId x, int low_bits, const Interpolate& taps) {
  const IntegerMath math(builder);
  const TensorId shift = math.number(low_bits);
  const TensorId mask = math.number((1 << low_bits) - 1);
  const TensorId high = builder.apply(taps, {math.apply(kShiftRight, x, shift)});
  const TensorId low = builder.apply(taps, {math.apply(kAnd, x, mask)});
  const TensorId sum = math.apply(kAdd, high, math.apply(kShiftRight, low, shift));
  const TensorId left_over = math.apply(kMinimum, math.apply(kAnd, low, mask), math.number(1));
  return math.apply(kAdd, math.apply(kAdd, sum, sum), left_over);
}

// Ties go away from zero, which for unsigned sums takes only an addition and a shift.
TensorId rounded_sum(GraphBuilder& builder, TensorId sum, int bits, DataType type) {
  const IntegerMath math(builder);
  if (type != DataType::kU8) return math.store(sum, Multiplier::right_shift(bits), {type});
  const TensorId raised = builder.apply(Binary{kAdd}, {sum, math.number((1 << bits) >> 1)}, kInt32);
  return math.store(math.apply(kShiftRight, raised, math.number(bits)), {}, {type});
}

TensorId interpolate_exactly(GraphBuilder& builder, TensorId x, const WholeTaps& first,
                             const WholeTaps& second) {
  const DataType type = builder.format(x).type;
  const TensorId halfway = builder.apply(first.taps, {plain(builder, x)}, widened(type, first.bits));
  const int bits = first.bits + second.bits;
  if (info(type).bits + bits > 30)
    return rounded_sum(builder, interpolate_in_parts(builder, halfway, first.bits, second.taps),
                       second.bits + 1, type);
  return rounded_sum(builder, builder.apply(second.taps, {halfway}, widened(type, bits)), bits, type);
}

// Columns come first, so that the larger pass works on whole rows, which fill the lanes.
TensorId resize_bilinear(const Operation& op) {
  constexpr int kExactFloatBits = 16;  // Beside the 8 of a pixel.
  GraphBuilder& builder = op.builder;
  const auto [rows, columns] = read_samplings(op, 2);
  const TensorId x = stored_as(builder, op.input(0), op.result());
  const Format format = op.result();
  if (rows.aligns_corners && rows.centres_pixels) refuse("it cannot both align corners and centre pixels");
  if (!format.is_float() && info(format.type).bits > 16)
    refuse("{} is not supported", info(format.type).name);
  const auto only_copies = [](const Sampling& along) { return along.from == 1 || along.from == along.to; };
  if (only_copies(rows) && only_copies(columns))
    return nearest_along(builder, nearest_along(builder, x, columns), rows);

  const bool is_fixed_point = !format.is_float() && format.type != DataType::kU8;
  const Interpolate down = interpolation(rows, is_fixed_point);
  const Interpolate across = interpolation(columns, is_fixed_point);
  if (format.is_float()) return builder.apply(down, {builder.apply(across, {x})});
  const WholeTaps whole_down(down);
  const WholeTaps whole_across(across);
  if (is_fixed_point || whole_down.bits + whole_across.bits <= kExactFloatBits)
    return interpolate_exactly(builder, x, whole_across, whole_down);
  return builder.apply(down, {builder.apply(across, {x}, graph::kWideFloat)}, format);
}

}  // namespace

Rules resize_rules() {
  return {{"RESIZE_BILINEAR", 15, resize_bilinear,
           "uint8: within a step, and exact if positions are multiples of 1/256."},
          {"RESIZE_NEAREST_NEIGHBOR", 74, resize_nearest}};
}

}  // namespace hexlane::tflite

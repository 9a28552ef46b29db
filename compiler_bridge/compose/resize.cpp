#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler_bridge/compose/parts.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

// Where each position of the result lies along an axis of the input.
std::vector<double> coordinates_along(const Resize& op, int64_t axis, int64_t extent) {
  using enum Resize::Coordinates;
  const auto from = static_cast<double>(extent);
  const auto to = static_cast<double>(op.shape[axis]);
  const double scaled = op.scales.empty() ? to : op.scales[axis] * from;
  const auto locate = [&](double at) {
    const double centre = (at + 0.5) * from / scaled;
    switch (op.coordinates) {
      case kHalfPixel: return centre - 0.5;
      case kHalfPixelSymmetric: return from / 2 * (1 - to / scaled) + centre - 0.5;
      case kPytorchHalfPixel: return to > 1 ? centre - 0.5 : 0;
      case kAlignCorners: return to > 1 && scaled > 1 ? at * (from - 1) / (scaled - 1) : 0;
      case kAsymmetric: return at * from / scaled;
      case kTfHalfPixelForNearest: break;
    }
    return centre;
  };
  std::vector<double> coordinates(op.shape[axis]);
  for (size_t at = 0; at < coordinates.size(); ++at)
    coordinates[at] = std::clamp(locate(static_cast<double>(at)), -1.0, from);
  return coordinates;
}

bool follows(const std::vector<int64_t>& sources, const std::function<int64_t(int64_t)>& rule) {
  return std::ranges::equal(sources, counting(std::ssize(sources)), {}, {}, rule);
}

// The same as coordinates_along(), with each step rounded as the source's runtime rounds it.
float rounded_coordinate(const Resize& op, int64_t axis, int64_t extent, int64_t position) {
  using enum Resize::Coordinates;
  const auto at = static_cast<float>(position);
  const auto from = static_cast<float>(extent);
  const auto to = static_cast<float>(op.shape[axis]);
  const float scale = op.scales.empty() ? to / from : static_cast<float>(op.scales[axis]);
  const auto back = [&](float place) { return op.follows_tensorflow ? place * (from / to) : place / scale; };
  switch (op.coordinates) {
    case kHalfPixel: return back(at + 0.5F) - 0.5F;
    case kHalfPixelSymmetric: {
      const float offset = from / 2 * (1 - to / (scale * from));
      return static_cast<float>(offset + (at + 0.5) / scale - 0.5);
    }
    case kPytorchHalfPixel: return to > 1 ? back(at + 0.5F) - 0.5F : 0;
    case kAlignCorners:
      if (to == 1) return 0;
      return op.follows_tensorflow ? at * ((from - 1) / (to - 1)) : at * (from - 1) / (to - 1);
    case kAsymmetric: return back(at);
    case kTfHalfPixelForNearest: break;
  }
  return back(at + 0.5F);
}

float nearest_pixel(const Resize& op, float coordinate) {
  constexpr float kTieInOnnxRuntime = 1e-6F;  // So near to a half counts as one.
  const float below = std::floor(coordinate);
  const bool is_tie = std::abs(coordinate - below - 0.5F) <= (op.follows_tensorflow ? 0 : kTieInOnnxRuntime);
  switch (op.nearest) {
    case Resize::Nearest::kRoundPreferFloor: return is_tie ? below : std::round(coordinate);
    case Resize::Nearest::kRoundPreferCeil: return is_tie ? below + 1 : std::round(coordinate);
    case Resize::Nearest::kFloor: return below;
    case Resize::Nearest::kCeil: break;
  }
  return std::ceil(coordinate);
}

std::vector<Shape> nearest_sources(const Resize& op, const Shape& shape) {
  std::vector<Shape> sources(shape.size());
  // ONNX Runtime copies where the shape stays, whatever the scales, and leaves an axis whose scale is 1.
  if (op.shape == shape) return sources;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (op.scales.empty() ? op.shape[axis] == shape[axis] : op.scales[axis] == 1) continue;
    const auto last = static_cast<float>(shape[axis] - 1);
    for (int64_t at = 0; at < op.shape[axis]; ++at) {
      const float pixel = nearest_pixel(op, rounded_coordinate(op, axis, shape[axis], at));
      sources[axis].push_back(std::min(static_cast<int64_t>(std::clamp(pixel, 0.0F, last)), shape[axis] - 1));
    }
  }
  return sources;
}

double tap_weight(const Resize& op, double distance) {
  if (op.mode == Resize::Mode::kLinear) return 1 - distance;
  const double a = op.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

// Nothing if the axis stays as it is.
std::optional<Interpolate> interpolation_along(const Resize& op, int64_t axis, int64_t extent) {
  const std::vector<double> coordinates = coordinates_along(op, axis, extent);
  if (op.shape[axis] == extent && std::ranges::equal(coordinates, counting(extent))) return std::nullopt;
  Interpolate result{axis, op.mode == Resize::Mode::kLinear ? 2 : 4};
  for (const double coordinate : coordinates) {
    const int64_t first = static_cast<int64_t>(std::floor(coordinate)) + 1 - result.taps / 2;
    for (int64_t source = first; source < first + result.taps; ++source) {
      result.sources.push_back(std::clamp<int64_t>(source, 0, extent - 1));
      const bool is_left_out = op.excludes_outside && source != result.sources.back();
      result.weights.push_back(
          is_left_out ? 0 : tap_weight(op, std::abs(coordinate - static_cast<double>(source))));
    }
    if (!op.excludes_outside) continue;
    const std::span weights = std::span(result.weights).last(result.taps);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (!std::isnormal(total)) refuse("a position of its result lies outside its input");
    for (double& weight : weights) weight /= total;
  }
  return result;
}

}  // namespace

std::vector<int64_t> resizing_order(const Shape& from, const Shape& to) {
  std::vector<int64_t> axes = counting(std::ssize(from));
  std::ranges::sort(axes, {}, [&](int64_t axis) {
    return std::pair(static_cast<double>(to[axis]) / static_cast<double>(from[axis]), -axis);
  });
  return axes;
}

TensorId pick_positions(GraphBuilder& builder, TensorId x, const std::vector<Shape>& positions) {
  const Shape shape = builder.shape(x);
  Shape sizes = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!positions[axis].empty()) sizes[axis] = std::ssize(positions[axis]);
  }
  Shape repeats(shape.size(), 1);
  for (const int64_t axis : resizing_order(shape, sizes)) {
    const Shape& sources = positions[axis];
    if (sources.empty()) continue;
    const int64_t extent = shape[axis];
    const int64_t size = sizes[axis];
    const int64_t step = size > 1 ? sources[1] - sources[0] : 1;
    if (size % extent == 0 && follows(sources, [&](int64_t at) { return at / (size / extent); })) {
      repeats[axis] = size / extent;
    } else if (step > 0 && follows(sources, [&](int64_t at) { return sources[0] + at * step; })) {
      x = builder.slice(x, axis, sources[0], size, step);
    } else {
      x = builder.apply(Gather{axis}, {x, index_constant(builder, sources, {size})});
    }
  }
  return stretch(builder, x, repeats);
}

Resize Resize::as_in_tensorflow(Shape shape, Mode mode, bool aligns_corners, bool centres_pixels) {
  if (aligns_corners && centres_pixels) refuse("it cannot both align corners and centre pixels");
  Resize op{.shape = std::move(shape),
            .mode = mode,
            .coordinates = aligns_corners ? Coordinates::kAlignCorners : Coordinates::kAsymmetric,
            .nearest = aligns_corners ? Nearest::kRoundPreferCeil : Nearest::kFloor,
            .follows_tensorflow = true};
  if (centres_pixels)
    op.coordinates = mode == Mode::kNearest ? Coordinates::kTfHalfPixelForNearest : Coordinates::kHalfPixel;
  return op;
}

TensorId resize(GraphBuilder& builder, TensorId x, const Resize& op, const Format& result) {
  const Shape shape = builder.shape(x);
  check_shape(op.shape);
  if (op.shape.size() != shape.size() || (!op.scales.empty() && op.scales.size() != shape.size()))
    refuse("it needs a size and perhaps a scale for each axis of {}", to_string(shape));
  for (const int64_t size : op.shape)
    need_at_most(size, kMaxTableEntries / Interpolate::kMaxTaps, "positions on one axis");
  for (const double scale : op.scales) {
    if (scale < 0 || !std::isnormal(static_cast<float>(scale)))
      refuse("its scales must be finite and above 0");
  }
  if (!std::isfinite(op.cubic_coefficient)) refuse("its cubic coefficient is not a finite number");
  if (op.mode == Resize::Mode::kNearest) {
    const bool grows = element_count(op.shape) > element_count(shape);
    const TensorId source = grows ? builder.convert(x, result) : x;
    return builder.convert(pick_positions(builder, source, nearest_sources(op, shape)), result);
  }
  std::vector<Interpolate> steps;
  for (const int64_t axis : resizing_order(shape, op.shape)) {
    if (auto step = interpolation_along(op, axis, shape[axis])) steps.push_back(std::move(*step));
  }
  for (const Interpolate& step : steps)
    x = builder.apply(step, {x}, &step == &steps.back() ? result : kWideFloat);
  return builder.convert(x, result);
}

}  // namespace hexlane::graph

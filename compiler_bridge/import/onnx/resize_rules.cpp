#include <cmath>

#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

using graph::Resize;

int64_t whole_size(double size) {
  if (std::isnan(size) || size < 1 || size >= kMaxElements)
    refuse("it would give an axis a size of {}", size);
  return static_cast<int64_t>(size);
}

void set_scales(Resize& op, const std::vector<int64_t>& axes, const std::vector<double>& scales) {
  if (scales.size() != axes.size()) refuse("it has {} scales for {} axes", scales.size(), axes.size());
  for (size_t at = 0; at < axes.size(); ++at) {
    op.scales[axes[at]] = scales[at];
    // In fp32, as ONNX's shape inference and ONNX Runtime have it.
    op.shape[axes[at]] = whole_size(static_cast<float>(op.shape[axes[at]]) * static_cast<float>(scales[at]));
  }
}

void set_sizes(Call& call, Resize& op, const std::vector<int64_t>& axes) {
  enum Policy : uint8_t { kStretch, kNotLarger, kNotSmaller };
  const size_t policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const std::vector<int64_t> sizes = call.integers(3);
  if (sizes.empty() || sizes.size() != axes.size())
    refuse("it has {} sizes for {} axes", sizes.size(), axes.size());
  std::vector<double> ratios(axes.size());
  for (size_t at = 0; at < axes.size(); ++at)
    ratios[at] = static_cast<double>(sizes[at]) / static_cast<double>(op.shape[axes[at]]);
  if (policy != kStretch)
    std::ranges::fill(ratios, policy == kNotLarger ? std::ranges::min(ratios) : std::ranges::max(ratios));
  for (size_t at = 0; at < axes.size(); ++at) {
    op.scales[axes[at]] = ratios[at];
    const float size = static_cast<float>(ratios[at]) * static_cast<float>(op.shape[axes[at]]);
    op.shape[axes[at]] = whole_size(policy == kStretch ? static_cast<double>(sizes[at]) : std::round(size));
  }
}

// With the channels last, as the convolutions around it have them.
void give_resized(Call& call, Resize op) {
  GraphBuilder& builder = call.builder;
  const bool only_picks = op.mode == Resize::Mode::kNearest;
  TensorId x = only_picks ? call.moved() : call.input();
  const Format format = only_picks ? builder.format(x) : call.float_format();
  if (call.rank() < 3 || op.scales[1] != 1) return call.give_moved(graph::resize(builder, x, op, format));
  std::ranges::rotate(op.shape.begin() + 1, op.shape.begin() + 2, op.shape.end());
  std::ranges::rotate(op.scales.begin() + 1, op.scales.begin() + 2, op.scales.end());
  x = graph::resize(builder, graph::to_channels_last(builder, x), op, format);
  call.give_moved(graph::to_channels_first(builder, x));
}

bool shrinks(const Resize& op) {
  return std::ranges::any_of(op.scales, [](double scale) { return scale < 1; });
}

void start_from_input(const Call& call, Resize& op) {
  op.shape = call.shape_of_rank(0, 1, kMaxRank);
  op.scales.assign(op.shape.size(), 1);
}

// Upsample, and the Resize of opset 10.
void upsample(Call& call) {
  Resize op{.mode = static_cast<Resize::Mode>(call.choice("mode", {"nearest", "linear"})),
            .coordinates = Resize::Coordinates::kAsymmetric,
            .nearest = Resize::Nearest::kFloor};
  start_from_input(call, op);
  set_scales(op, counting(0, call.rank()),
             call.has(1) ? call.reals(1) : call.attribute<std::vector<double>>("scales"));
  if (op.mode == Resize::Mode::kNearest && shrinks(op)) {
    if (std::ranges::max(op.scales) > 1) refuse("before opset 11, it cannot both shrink and enlarge");
    op.nearest = Resize::Nearest::kCeil;
  }
  give_resized(call, op);
}

void resize(Call& call) {
  if (call.opset() < 11) return upsample(call);
  Resize op{.mode = static_cast<Resize::Mode>(call.choice("mode", {"nearest", "linear", "cubic"})),
            .coordinates = static_cast<Resize::Coordinates>(call.choice(
                "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                                   "align_corners", "asymmetric", "tf_half_pixel_for_nn"})),
            .nearest = static_cast<Resize::Nearest>(
                call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
            .cubic_coefficient = call.real_or("cubic_coeff_a", -0.75),
            .excludes_outside = call.flag("exclude_outside")};
  start_from_input(call, op);
  const std::vector<int64_t> axes =
      resolve_axes(call.attribute("axes", counting(0, call.rank())), call.rank());
  if (call.has(2) && !is_empty(call.shape(2))) {
    set_scales(op, axes, call.reals(2));
  } else {
    set_sizes(call, op, axes);
  }
  if (call.flag("antialias") && shrinks(op)) refuse("shrinking with antialias is not supported");
  // The corners are those of the result, whose size has been rounded.
  if (op.coordinates == Resize::Coordinates::kAlignCorners) {
    for (const int64_t axis : axes)
      op.scales[axis] = static_cast<double>(op.shape[axis]) / static_cast<double>(call.shape()[axis]);
  }
  give_resized(call, op);
}

}  // namespace

Rules resize_rules() {
  return {
      {"Resize", resize, 4,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       "No `tf_crop_and_resize`, and no shrinking with `antialias`. Integers by `nearest` only."},
      {"Upsample", upsample, 2, "mode scales"},
  };
}

}  // namespace hexlane::onnx_import

#include <algorithm>

#include "compiler_bridge/compose/parts.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

// The windows along one axis. The default leaves an axis of one as it is.
struct Windows {
  int64_t extent = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  int64_t overhang = 0;
  int64_t count = 1;

  bool suit_pool() const { return dilation == 1 && std::max(before, after + overhang) < taps; }
  int64_t position(int64_t window, int64_t tap) const { return window * stride + tap * dilation - before; }
};

Windows windows_along(const Shape& shape, const Pooling& pooling, const Sliding& sliding, int64_t axis) {
  Windows windows{shape[axis + 1],        pooling.window[axis],     sliding.stride[axis],
                  sliding.dilation[axis], sliding.pad_before[axis], sliding.pad_after[axis]};
  const int64_t travel =
      windows.extent + windows.before + windows.after - window_span(windows.taps, windows.dilation);
  const int64_t slack = pooling.rounds_up ? windows.stride - 1 : 0;
  if (travel + slack < 0) refuse("its window is larger than its padded input {}", to_string(shape));
  windows.count = (travel + slack) / windows.stride + 1;
  if (pooling.rounds_up && windows.position(windows.count - 1, 0) >= windows.extent) --windows.count;
  const int64_t excess = (windows.count - 1) * windows.stride - travel;
  windows.overhang = std::max<int64_t>(0, excess);
  if (excess <= -windows.stride) windows.after = std::max<int64_t>(0, windows.after + excess);
  return windows;
}

Pool pool_of(const Pooling& pooling, const Windows& down, const Windows& across) {
  return {pooling.kind,
          {down.taps, across.taps},
          {down.stride, across.stride},
          {down.before, across.before},
          {down.after + down.overhang, across.after + across.overhang},
          pooling.counts_padding,
          {down.overhang, across.overhang}};
}

// Gathers every window of x [outer, 1, extent, inner]. A tap in the padding repeats another for a maximum,
// and picks an appended zero for an average.
TensorId pool_gathered(GraphBuilder& builder, TensorId x, const Pooling& pooling, const Windows& windows,
                       const Format& result) {
  check_shape({windows.count, windows.taps});
  const bool is_max = pooling.kind == Pool::Kind::kMax;
  const auto is_inside = [&](int64_t position) { return position >= 0 && position < windows.extent; };
  std::vector<int64_t> picks = counting(windows.count * windows.taps);
  std::vector<double> shares(windows.count);
  for (int64_t window = 0; window < windows.count; ++window) {
    const std::span taps = std::span(picks).subspan(window * windows.taps, windows.taps);
    for (int64_t tap = 0; tap < windows.taps; ++tap) taps[tap] = windows.position(window, tap);
    const int64_t counted = std::ranges::count_if(taps, [&](int64_t position) {
      return pooling.counts_padding && !is_max ? position < windows.extent + windows.after
                                               : is_inside(position);
    });
    if (counted == 0) refuse("one of its windows holds nothing but padding");
    shares[window] = 1.0 / static_cast<double>(counted);
    const int64_t filler = is_max ? *std::ranges::find_if(taps, is_inside) : windows.extent;
    std::ranges::replace_if(taps, std::not_fn(is_inside), filler);
  }
  const TensorId gathered =
      builder.apply(Gather{2}, {is_max ? x : pad_with_zeros(builder, x, 2, 0, 1),
                                index_constant(builder, picks, {windows.count, windows.taps})});
  if (is_max) return reduce(builder, gathered, Reduce::Kind::kMax, {3}, false, result);
  const TensorId sums = reduce(builder, gathered, Reduce::Kind::kSum, {3}, false, kWideFloat);
  return builder.apply(Binary{Binary::Kind::kMultiply},
                       {sums, builder.constant(shares, {windows.count, 1}, kWideFloat)}, result);
}

TensorId pool_axis_by_axis(GraphBuilder& builder, TensorId x, const Pooling& pooling,
                           const std::vector<Windows>& windows, const Format& result) {
  if (pooling.kind == Pool::Kind::kStoredAverage)
    refuse("an exact average must be in one or two dimensions, undilated, with less padding than its window");
  const Format partial = pooling.kind == Pool::Kind::kMax ? builder.format(x) : kWideFloat;
  Shape shape = builder.shape(x);
  for (int64_t axis = 1; axis <= std::ssize(windows); ++axis) {
    const Windows& along = windows[axis - 1];
    const Shape view = around_axes(shape, axis, axis + 1);
    const TensorId rows = builder.reshape(x, {view[0], 1, view[1], view[2]});
    const Format& format = axis == std::ssize(windows) ? result : partial;
    shape[axis] = along.count;
    x = builder.reshape(along.suit_pool() ? builder.apply(pool_of(pooling, {}, along), {rows}, format)
                                          : pool_gathered(builder, rows, pooling, along, format),
                        shape);
  }
  return x;
}

}  // namespace

TensorId pool(GraphBuilder& builder, TensorId x, const Pooling& pooling, const Format& result) {
  const Shape shape = builder.shape(x);
  const int64_t axes = spatial_rank(shape);
  if (std::ssize(pooling.window) != axes)
    refuse("its window {} must have {} entries", to_string(pooling.window), axes);
  const Sliding sliding = completed(pooling.sliding, axes);
  std::vector<Windows> windows(axes);
  for (int64_t axis = 0; axis < axes; ++axis) windows[axis] = windows_along(shape, pooling, sliding, axis);
  if (axes == 3 || !std::ranges::all_of(windows, &Windows::suit_pool))
    return pool_axis_by_axis(builder, x, pooling, windows, result);
  if (axes == 2) return builder.apply(pool_of(pooling, windows[0], windows[1]), {x}, result);
  const TensorId row = builder.reshape(x, {shape[0], 1, shape[1], shape[2]});
  return builder.reshape(builder.apply(pool_of(pooling, {}, windows[0]), {row}, result),
                         {shape[0], windows[0].count, shape[2]});
}

}  // namespace hexlane::graph

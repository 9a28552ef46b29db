#include "compiler_bridge/schedule/tasks/regular_tiles.h"

#include <ranges>

namespace hexlane::schedule {

std::vector<Interval> find_regular_tiles(const kernels::TiledKernel& kernel, const kernels::Box& work,
                                         size_t axis, int64_t step, Shape breaks) {
  if (!kernel.axes[axis].is_uniform) return {};
  const int64_t count = work.size[axis] / step;
  kernels::Box tile = work;
  tile.size[axis] = step;
  const auto reach = [&](const kernels::Dimension& dimension, int64_t number) {
    tile.start[axis] = work.start[axis] + number * step;
    return dimension.reach(tile);
  };
  std::vector<const kernels::Dimension*> moving;
  for (const kernels::Operand& operand : kernel.operands) {
    for (const kernels::Dimension& dimension : operand.dimensions) {
      if (dimension.follows(axis)) moving.push_back(&dimension);
    }
  }
  // Each end of a part passes each edge once at most.
  for (const kernels::Dimension* dimension : moving) {
    for (const int64_t edge : {int64_t{0}, dimension->extent}) {
      for (const bool is_end : {false, true}) {
        const auto is_past = [&](int64_t number) {
          return (is_end ? reach(*dimension, number).end - 1 : reach(*dimension, number).begin) >= edge;
        };
        const auto numbers = std::views::iota(int64_t{0}, count);
        const bool at_first = is_past(0);
        breaks.push_back(std::ranges::partition_point(
                             numbers, [&](int64_t number) { return is_past(number) == at_first; }) -
                         numbers.begin());
      }
    }
  }
  breaks.push_back(count);
  std::ranges::sort(breaks);
  std::vector<Interval> runs;
  int64_t begin = 0;
  for (const int64_t end : breaks) {
    const auto hangs_over = [&](const kernels::Dimension* dimension) {
      const Interval all{0, dimension->extent};
      return all.overlaps(reach(*dimension, begin)) && !all.contains(reach(*dimension, begin));
    };
    if (end > begin && end <= count && std::ranges::none_of(moving, hangs_over)) runs.push_back({begin, end});
    begin = std::max(begin, end);
  }
  return runs;
}

int64_t find_period(const kernels::Operand& operand, const Shape& strides, size_t axis, int64_t step,
                    int64_t alignment) {
  int64_t period = 1;
  for (size_t at = 0; at < strides.size(); ++at) {
    for (const auto& [followed, stride, divisor] : operand.dimensions[at].terms) {
      if (followed != axis) continue;
      const int64_t steps = divisor / std::gcd(divisor, step * stride);
      period = std::lcm(
          period, steps * alignment / std::gcd(alignment, steps * step * stride / divisor * strides[at]));
    }
  }
  return period;
}

}  // namespace hexlane::schedule

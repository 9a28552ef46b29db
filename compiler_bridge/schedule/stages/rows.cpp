#include "compiler_bridge/schedule/stages/rows.h"

namespace hexlane::schedule {
namespace {

constexpr int64_t kRowsForEachSpare = 8;

}  // namespace

Rows::Rows(const kernels::TiledKernel& kernel) : whole_(kernel.all_work()) {
  const kernels::Operand& result = kernel.operands.back();
  row_bytes_ = element_count(result.shape()) * result.element_bytes;
  for (const kernels::Dimension& dimension : result.dimensions) {
    if (dimension.extent == 1) continue;
    if (dimension.terms.size() != 1 || dimension.offset != 0) break;
    const auto [axis, stride, divisor] = dimension.terms[0];
    const auto [family, extent, granule, is_uniform] = kernel.axes[axis];
    if (family != kernels::Axis::Family::kRows || divisor != 1 || stride != dimension.window) break;
    // A step of several elements may end short, which only the very last row can.
    const int64_t elements = stride * granule;
    if (elements > 1 && !levels_.empty()) break;
    levels_.push_back({axis, ceil_div(extent, granule), granule});
    row_bytes_ = row_bytes_ / dimension.extent * elements;
    if (elements > 1) break;
  }
  for (size_t depth = levels_.size(); depth-- > 0;) {
    levels_[depth].rows = count_;
    count_ *= levels_[depth].extent;
  }
}

Shape Rows::natural_parts() const {
  Shape parts(levels_.size());
  std::ranges::transform(levels_, parts.begin(), [&](const Level& level) { return count_ / level.rows; });
  return parts;
}

int64_t Rows::boundary(int64_t part, int64_t parts, int64_t slack) const {
  const int64_t exact = count_ / parts * part + count_ % parts * part / parts;
  for (const Level& level : levels_) {
    if (level.rows <= slack) return (exact + level.rows / 2) / level.rows * level.rows;
  }
  return exact;
}

Interval Rows::holding(Interval result_bytes) const {
  if (result_bytes.size() <= 0) return {};
  return {result_bytes.begin / row_bytes_, std::min(count_, ceil_div(result_bytes.end, row_bytes_))};
}

Interval Rows::rounded_out(Interval rows) const {
  for (const Level& level : levels_) {
    const Interval wider{rows.begin / level.rows * level.rows, round_up(rows.end, level.rows)};
    if ((wider.size() - rows.size()) * kRowsForEachSpare <= rows.size()) return wider;
  }
  return rows;
}

std::vector<kernels::Box> Rows::work(Interval rows) const {
  if (rows.size() >= count_) return {whole_};
  std::vector<kernels::Box> boxes;
  add_work(rows, 0, whole_, boxes);
  return boxes;
}

// The rest of one step, some whole ones, and the start of another.
void Rows::add_work(Interval rows, size_t depth, kernels::Box box, std::vector<kernels::Box>& boxes) const {
  if (rows.size() <= 0) return;
  const Level& level = levels_[depth];
  const auto cut_to = [&](int64_t first, int64_t end) {
    box.start[level.axis] = first * level.step;
    box.size[level.axis] = std::min(end * level.step, whole_.size[level.axis]) - first * level.step;
    return box;
  };
  const auto add_within_one_step = [&](Interval some) {
    const int64_t step = some.begin / level.rows;
    add_work({some.begin - step * level.rows, some.end - step * level.rows}, depth + 1,
             cut_to(step, step + 1), boxes);
  };
  const int64_t begin = std::min(round_up(rows.begin, level.rows), rows.end);
  const int64_t end = std::max(rows.end / level.rows * level.rows, begin);
  add_within_one_step({rows.begin, begin});
  if (end > begin) boxes.push_back(cut_to(begin / level.rows, end / level.rows));
  add_within_one_step({end, rows.end});
}

}  // namespace hexlane::schedule

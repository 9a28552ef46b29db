#include "compiler_bridge/kernels/moves/selection.h"

#include <algorithm>

#include "isa/semantics/matrix.h"

namespace hexlane::kernels {
namespace {

// Multiplying this many unwanted bytes by zero costs less than reading another window.
constexpr int64_t kWidestGap = 16;

struct Wanted {
  int input;
  int64_t offset;
  int64_t column;

  auto operator<=>(const Wanted&) const = default;
};

Window window_for(const Move& move, std::span<const Wanted> wanted, int64_t columns, SelectionTable& table) {
  const Wanted& first = wanted.front();
  const int64_t depth = wanted.back().offset - first.offset + 1;
  Bytes matrix(depth * columns);
  for (const Wanted& byte : wanted) matrix[(byte.offset - first.offset) * columns + byte.column] = 1;
  return {first.input, index_of(first.offset, move.shapes[first.input]), depth, table.add(matrix)};
}

Segment select_segment(const Move& move, Segment segment, const Shape& slabs, SelectionTable& table) {
  const Shape shape = move.shape();
  std::vector<Wanted> wanted;
  Bytes records;
  bool adds_padding = false;
  for (int64_t column = 0; column < segment.columns; ++column) {
    const int64_t at = segment.offset + column;
    const auto [input, offset] = move.origin_of(index_of(at, shape));
    const int64_t padding = input == Stretch::kFill ? (move.fill >> (at % 8 * 8)) & 0xff : 0;
    append_as(records, ColumnRecord{.bias = padding, .multiplier = 1});
    adds_padding |= padding != 0;
    if (input != Stretch::kFill) wanted.push_back({input, offset, column});
  }
  if (adds_padding) segment.column_table = table.add(records);
  std::ranges::sort(wanted);
  const auto are_apart = [&](const Wanted& low, const Wanted& high) {
    return low.input != high.input || high.offset - low.offset > kWidestGap ||
           low.offset / slabs[low.input] != high.offset / slabs[low.input];
  };
  for (auto first = wanted.begin(); first != wanted.end();) {
    auto end = std::adjacent_find(first, wanted.end(), are_apart);
    if (end != wanted.end()) ++end;
    segment.windows.push_back(window_for(move, {first, end}, segment.columns, table));
    first = end;
  }
  return segment;
}

}  // namespace

int64_t SelectionTable::add(const Bytes& entry) {
  const auto [found, is_new] = offsets_.emplace(entry, std::ssize(bytes_));
  if (is_new) bytes_.insert(bytes_.end(), entry.begin(), entry.end());
  return found->second;
}

std::vector<Segment> select_line(const Move& move, int64_t bytes, int64_t width, const Shape& slabs,
                                 SelectionTable& table) {
  std::vector<Segment> line;
  line.reserve(ceil_div(bytes, width));
  for (int64_t offset = 0; offset < bytes; offset += width)
    line.push_back(select_segment(move, {offset, std::min(width, bytes - offset)}, slabs, table));
  return line;
}

}  // namespace hexlane::kernels

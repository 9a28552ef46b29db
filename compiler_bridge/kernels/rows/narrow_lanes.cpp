#include "compiler_bridge/kernels/rows/narrow_lanes.h"
#include "compiler_bridge/kernels/lanes/folding.h"

namespace hexlane::kernels {

RowWords find_row_maxima(RowGroup& rows, DataType type) {
  const Op op = kNarrowMaxima.at(type);
  const int64_t least = least_stored(type);
  const int32_t padding = byte_size(type) == 1 ? in_each_byte(least) : in_each_half(least);
  return rows.fold(op, byte_size(type), {}, [&](const Row& row) {
    Vector greatest;
    row.for_each_piece([&](const RowPiece& piece) {
      const Vector x = piece.load(piece.input);
      piece.accumulate(greatest, op, least == 0 ? x : piece.masked(x, padding));
    });
    return greatest;
  });
}

}  // namespace hexlane::kernels

#include "compiler_bridge/kernels/rows/narrow_lanes.h"

#include <cmath>
#include <map>

namespace hexlane::kernels {

RowWords find_row_maxima(RowGroup& rows, DataType type) {
  using enum DataType;
  static const std::map<DataType, Op> instructions{
      {kU8, Op::kVmaxUb}, {kI8, Op::kVmaxB}, {kU16, Op::kVmaxUh}, {kI16, Op::kVmaxH}, {kF16, Op::kVmaxHf}};
  const Op op = instructions.at(type);
  const int64_t least = type == kF16 ? float_to_half(-INFINITY) : info(type).min;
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

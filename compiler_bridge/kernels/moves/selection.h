#pragma once

#include <map>

#include "compiler_bridge/kernels/moves/move.h"

namespace hexlane::kernels {

// The constants of a selection. Equal ones are stored once.
class SelectionTable {
 public:
  int64_t add(const Bytes& entry);  // Returns its offset.
  const Bytes& bytes() const { return bytes_; }

 private:
  std::map<Bytes, int64_t> offsets_;
  Bytes bytes_;
};

// Contiguous bytes of an input, and the 0/1 matrix, depth by columns, that puts them in their places.
struct Window {
  int input;
  Shape first;  // Coordinates in the input.
  int64_t depth;
  int64_t matrix;
};

// Contiguous bytes of the result, as a sum of products.
struct Segment {
  int64_t offset;
  int64_t columns;
  std::vector<Window> windows;          // None if it is all padding.
  std::optional<int64_t> column_table;  // Adds the padding, unless that is zero.
};

// The first `bytes` of a move's result, in segments of at most `width`. A window never crosses a multiple
// of its input's entry in `slabs`, since a tile of the input may have a gap there.
std::vector<Segment> select_line(const Move& move, int64_t bytes, int64_t width, const Shape& slabs,
                                 SelectionTable& table);

}  // namespace hexlane::kernels

#pragma once

#include <functional>
#include <optional>
#include <span>

#include "compiler_bridge/graph/graph.h"
#include "isa/machine/machine.h"

namespace hexlane::kernels {

// Position `destination + i` of an axis of the result comes from position `source + i * step`.
struct Stretch {
  static constexpr int kFill = -1;

  int64_t destination = 0;
  int64_t count = 1;
  int64_t source = 0;
  int64_t step = 1;
  int input = 0;  // Differs from 0 and kFill along one axis at most.

  int64_t end() const { return destination + count; }
  int64_t source_of(int64_t position) const { return source + (position - destination) * step; }
};

struct MoveAxis {
  size_t from;                     // The axis of the inputs that it draws on.
  std::vector<Stretch> stretches;  // In order, and with no gaps.

  int64_t extent() const { return stretches.back().end(); }
};

// Where each element of a result comes from, for every operator that knows this before it runs.
struct Move {
  struct Origin {
    int input;
    int64_t offset;  // Row-major.
  };

  std::vector<graph::TensorId> inputs;
  std::vector<Shape> shapes;  // Of the inputs.
  std::vector<MoveAxis> axes;
  int64_t element_bytes = 1;
  int64_t fill = 0;  // Eight bytes of padding.

  Shape shape() const;
  Origin origin_of(const Shape& index) const;

  // The same move with bytes for elements, in as few axes as it can have. The first is always of one.
  // Rows of `row_elements` keep an axis of their own.
  Move in_bytes(int64_t row_elements = 0) const;

  // What makes this box of the result, from only the inputs that it needs.
  Move cut_to(const Shape& start, const Shape& size) const;

  // How many contiguous pieces, and strided sets of them, a result in bytes is made of.
  int64_t runs() const;
  int64_t pieces() const;
  int64_t mean_run_bytes() const { return element_count(shape()) / runs(); }
};

// Whether DMA would use so little of each burst that another unit had better move such runs.
inline bool is_short_run(int64_t bytes, const Machine& machine) {
  return 4 * bytes < machine.dma.burst_bytes;
}

// Nothing for a node that computes, a Reshape, or a Gather whose indices are not constant.
std::optional<Move> describe_move(const graph::Graph& graph, const graph::Node& node);

// The input that a choice of one stretch for each axis reads, or kFill.
int input_of(std::span<const Stretch> piece);

// Calls `visit` with each such choice, cut to the box of the result that has this start and size.
void for_each_piece(const Move& move, const Shape& start, const Shape& size,
                    const std::function<void(std::span<const Stretch>)>& visit);

}  // namespace hexlane::kernels

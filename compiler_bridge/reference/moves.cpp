#include "compiler_bridge/reference/moves.h"

#include <numeric>

namespace hexlane::reference {
namespace {

using namespace graph;

constexpr int64_t kNowhere = -1;

// For each axis of a result and each position along it, what that adds to the offset in the input.
using Offsets = std::vector<Shape>;

int64_t unpadded(Pad::Mode mode, int64_t at, int64_t extent) {
  if (at >= 0 && at < extent) return at;
  switch (mode) {
    case Pad::Mode::kConstant: return kNowhere;
    case Pad::Mode::kEdge: return at < 0 ? 0 : extent - 1;
    case Pad::Mode::kReflect: return at < 0 ? -at : 2 * extent - 2 - at;
    case Pad::Mode::kSymmetric: return at < 0 ? -at - 1 : 2 * extent - 1 - at;
  }
  return kNowhere;
}

Offsets find_offsets(const Operator& op, Shape from, Shape to, std::span<const double> indices) {
  const auto* gather = std::get_if<Gather>(&op);
  if (gather != nullptr) {
    from = to = around_axes(from, gather->axis, gather->axis + 1);
    to[1] = std::ssize(indices);
  }
  const Shape strides = dense_strides(from);
  Offsets offsets(to.size());
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const auto* transpose = std::get_if<Transpose>(&op);
    const int64_t stride = strides[transpose != nullptr ? transpose->order[axis] : axis];
    for (int64_t at = 0; at < to[axis]; ++at) {
      int64_t source = is_any_of<Broadcast>(op) ? at % from[axis] : at;
      if (const auto* pad = std::get_if<Pad>(&op))
        source = unpadded(pad->mode, at - pad->before[axis], from[axis]);
      if (const auto* slice = std::get_if<Slice>(&op)) source = slice->start[axis] + at * slice->step[axis];
      if (gather != nullptr && axis == 1) {
        const auto extent = static_cast<double>(from[1]);
        const double index = indices[at] < 0 ? indices[at] + extent : indices[at];
        source = index >= 0 && index < extent ? static_cast<int64_t>(index) : kNowhere;
      }
      offsets[axis].push_back(source == kNowhere ? kNowhere : source * stride);
    }
  }
  return offsets;
}

template <typename Element>
void pick(std::span<const Shape> offsets, const Element* from, Element filler, Element*& to) {
  const auto is_absent = [&](int64_t offset) { return from == nullptr || offset == kNowhere; };
  if (offsets.size() > 1) {
    for (const int64_t offset : offsets[0])
      pick(offsets.subspan(1), is_absent(offset) ? nullptr : from + offset, filler, to);
    return;
  }
  for (const int64_t offset : offsets[0]) *to++ = is_absent(offset) ? filler : from[offset];
}

}  // namespace

template <typename Element>
std::vector<Element> move_elements(const Operator& op, Inputs inputs, const Shape& result,
                                   const std::vector<std::span<const Element>>& arrays,
                                   std::span<const double> indices, Element filler) {
  std::vector<Element> moved;
  moved.reserve(element_count(result));
  if (const auto* concat = std::get_if<Concat>(&op)) {
    const int64_t rows = around_axes(result, concat->axis, concat->axis)[0];
    for (int64_t row = 0; row < rows; ++row) {
      for (const std::span<const Element> array : arrays) {
        const auto run = array.subspan(row * (array.size() / rows), array.size() / rows);
        moved.insert(moved.end(), run.begin(), run.end());
      }
    }
  } else if (is_any_of<Reshape>(op) || inputs[0]->shape.empty()) {
    moved.assign(arrays[0].begin(), arrays[0].end());
  } else {
    Offsets offsets = find_offsets(op, inputs[0]->shape, result, indices);
    while (offsets.size() > 1 && offsets.back() == Shape{0}) offsets.pop_back();
    moved.resize(element_count(result));
    Element* next = moved.data();
    pick<Element>(offsets, arrays[0].data(), filler, next);
  }
  return moved;
}

Bytes elements_through(const Bytes& stored, int64_t element_bytes, const std::vector<Factor>& view) {
  if (view.size() < 2) return stored;
  Shape sizes;
  Shape strides;
  for (const Factor& factor : view) {
    sizes.push_back(factor.size);
    strides.push_back(factor.stride * element_bytes);
  }
  Bytes ordered;
  ordered.reserve(stored.size());
  Shape index(view.size());
  for (bool more = true; more; more = next_index(index, sizes)) {
    const auto element =
        stored.begin() + std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    ordered.insert(ordered.end(), element, element + element_bytes);
  }
  return ordered;
}

#define HEXLANE_MOVES(Element)                                                              \
  template std::vector<Element> move_elements(const Operator&, Inputs, const Shape&,        \
                                              const std::vector<std::span<const Element>>&, \
                                              std::span<const double>, Element)
HEXLANE_MOVES(uint8_t);
HEXLANE_MOVES(uint16_t);
HEXLANE_MOVES(uint32_t);
HEXLANE_MOVES(uint64_t);
HEXLANE_MOVES(Whole);
HEXLANE_MOVES(double);
#undef HEXLANE_MOVES

}  // namespace hexlane::reference

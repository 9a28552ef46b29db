#include "compiler_bridge/kernels/moves/move.h"

#include <algorithm>
#include <utility>

#include "isa/semantics/transfer.h"

namespace hexlane::kernels {
namespace {

using namespace graph;

void arrange(Move& move, const Transpose& op) {
  const std::vector<MoveAxis> before = move.axes;
  for (size_t axis = 0; axis < before.size(); ++axis) move.axes[axis] = before[op.order[axis]];
}

void arrange(Move& move, const Slice& op) {
  for (size_t axis = 0; axis < move.axes.size(); ++axis)
    move.axes[axis].stretches = {{0, op.size[axis], op.start[axis], op.size[axis] > 1 ? op.step[axis] : 1}};
}

void arrange(Move& move, const Broadcast& op) {
  for (size_t axis = 0; axis < move.axes.size(); ++axis) {
    if (move.axes[axis].extent() == 1) move.axes[axis].stretches = {{0, op.shape[axis], 0, 0}};
  }
}

void arrange(Move& move, const Concat& op) {
  MoveAxis& joined = move.axes[op.axis];
  for (int input = 1; input < std::ssize(move.shapes); ++input)
    joined.stretches.push_back({joined.extent(), move.shapes[input][op.axis], 0, 1, input});
}

void arrange(Move& move, const Pad& op) {
  const bool mirrors = op.mode == Pad::Mode::kReflect || op.mode == Pad::Mode::kSymmetric;
  const int64_t skip = op.mode == Pad::Mode::kReflect ? 1 : 0;
  const int input = op.mode == Pad::Mode::kConstant ? Stretch::kFill : 0;
  const int64_t step = mirrors ? -1 : 0;
  for (size_t axis = 0; axis < move.axes.size(); ++axis) {
    const int64_t before = op.before[axis];
    const int64_t extent = move.axes[axis].extent();
    std::vector<Stretch>& stretches = move.axes[axis].stretches;
    stretches = {{0, before, mirrors ? before - 1 + skip : 0, step, input},
                 {before, extent},
                 {before + extent, op.after[axis], extent - 1 - skip, step, input}};
    std::erase_if(stretches, [](const Stretch& stretch) { return stretch.count == 0; });
  }
}

// Evenly spaced indices share a stretch.
std::vector<Stretch> stretches_of(const Tensor& indices, int64_t extent) {
  const uint8_t* list = indices.contents().bytes().data();
  std::vector<Stretch> stretches;
  for (int64_t at = 0, count = indices.elements(); at < count; ++at) {
    const auto row = pick_row(load_integer(indices.type, list, at), extent);
    const Stretch next{at, 1, row.value_or(0), 0, row ? 0 : Stretch::kFill};
    if (!stretches.empty() && stretches.back().input == next.input) {
      Stretch& last = stretches.back();
      if (last.count == 1) last.step = next.source - last.source;
      if (last.source_of(at) == next.source) {
        ++last.count;
        continue;
      }
    }
    stretches.push_back(next);
  }
  return stretches;
}

int64_t fill_pattern(DataType type, double value) {
  const std::vector<double> values(8 / byte_size(type), value);
  return load_as<int64_t>(encode(type, values).data());
}

Stretch cut_stretch(const Stretch& whole, int64_t start, int64_t size) {
  const int64_t first = std::max(whole.destination, start);
  return {first, std::min(whole.end(), start + size) - first, whole.source_of(first), whole.step,
          whole.input};
}

bool is_contiguous(const Stretch& stretch) {
  return stretch.step == 1 || stretch.count == 1 || stretch.input == Stretch::kFill;
}

// Whether the axis takes all of its source, as it is.
bool is_whole(const Move& move, const MoveAxis& axis) {
  const Stretch& first = axis.stretches[0];
  return axis.stretches.size() == 1 && first.input == 0 && is_contiguous(first) &&
         first.count == move.shapes[0][axis.from];
}

void erase_axis(Move& move, size_t axis) {
  const auto from = static_cast<int64_t>(move.axes[axis].from);
  move.axes.erase(move.axes.begin() + static_cast<int64_t>(axis));
  for (MoveAxis& other : move.axes) other.from -= std::cmp_greater(other.from, from) ? 1 : 0;
  for (Shape& shape : move.shapes) shape.erase(shape.begin() + from);
}

void join_with_next(Move& move, size_t axis) {
  MoveAxis& outer = move.axes[axis];
  const MoveAxis& inner = move.axes[axis + 1];
  if (inner.from != outer.from + 1 || !is_whole(move, inner) ||
      !std::ranges::all_of(outer.stretches, is_contiguous))
    return;
  const int64_t size = inner.extent();
  for (Stretch& stretch : outer.stretches)
    stretch = {stretch.destination * size, stretch.count * size, stretch.source * size, 1, stretch.input};
  for (Shape& shape : move.shapes) shape[outer.from] *= size;
  erase_axis(move, axis + 1);
}

void add_whole_axis(Move& move, bool at_front, int64_t extent) {
  const size_t from = at_front ? 0 : move.axes.size();
  for (MoveAxis& axis : move.axes) axis.from += at_front ? 1 : 0;
  move.axes.insert(at_front ? move.axes.begin() : move.axes.end(), {from, {{0, extent}}});
  for (Shape& shape : move.shapes) shape.insert(at_front ? shape.begin() : shape.end(), extent);
}

std::span<const Stretch>::iterator stretch_at(std::span<const Stretch> stretches, int64_t position) {
  return std::ranges::upper_bound(stretches, position, {}, &Stretch::end);
}

}  // namespace

Shape Move::shape() const {
  Shape extents(axes.size());
  std::ranges::transform(axes, extents.begin(), &MoveAxis::extent);
  return extents;
}

Move::Origin Move::origin_of(const Shape& index) const {
  std::vector<Stretch> piece(axes.size());
  Shape source(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    piece[axis] = *stretch_at(axes[axis].stretches, index[axis]);
    source[axes[axis].from] = piece[axis].source_of(index[axis]);
  }
  Origin origin{input_of(piece), 0};
  for (size_t axis = 0; axis < axes.size() && origin.input != Stretch::kFill; ++axis)
    origin.offset = origin.offset * shapes[origin.input][axis] + source[axis];
  return origin;
}

Move Move::cut_to(const Shape& start, const Shape& size) const {
  Move part = *this;
  int first = 0;
  int last = 0;
  bool only_fills = false;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    std::vector<Stretch>& kept = part.axes[axis].stretches;
    kept.clear();
    for (const Stretch& whole : axes[axis].stretches) {
      Stretch cut = cut_stretch(whole, start[axis], size[axis]);
      cut.destination -= start[axis];
      if (cut.count > 0) kept.push_back(cut);
    }
    const auto [least, most] = std::ranges::minmax(kept, {}, &Stretch::input);
    only_fills = only_fills || most.input == Stretch::kFill;
    last = std::max(last, most.input);
    if (least.input <= 0) continue;
    first = least.input;
    for (Stretch& stretch : kept) stretch.input -= first;
  }
  part.shapes.assign(shapes.begin() + first, shapes.begin() + last + 1);
  part.inputs.assign(inputs.begin() + first, inputs.begin() + (only_fills ? first : last + 1));
  return part;
}

Move Move::in_bytes(int64_t row_elements) const {
  Move move = *this;
  add_whole_axis(move, false, element_bytes);
  for (size_t axis = move.axes.size(); axis-- > 0;) {
    if (move.axes[axis].extent() == 1 && is_whole(move, move.axes[axis])) erase_axis(move, axis);
  }
  for (size_t axis = move.axes.size(); axis-- > 1;) {
    if (dense_strides(move.shape())[axis - 1] != row_elements * element_bytes) join_with_next(move, axis - 1);
  }
  add_whole_axis(move, true, 1);
  return move;
}

int64_t Move::runs() const {
  size_t axis = axes.size() - 1;
  while (axis > 0 && axes[axis].from == axis && is_whole(*this, axes[axis])) --axis;
  int64_t count = 0;
  for (const Stretch& stretch : axes[axis].stretches)
    count += axes[axis].from == axis && is_contiguous(stretch) ? 1 : stretch.count;
  while (axis-- > 0) count *= axes[axis].extent();
  return count;
}

int64_t Move::pieces() const {
  int64_t count = 1;
  for (const MoveAxis& axis : axes) count *= std::ssize(axis.stretches);
  return count;
}

std::optional<Move> describe_move(const Graph& graph, const Node& node) {
  const auto* gather = std::get_if<Gather>(&node.op);
  if (!only_moves(node.op) || is_any_of<Reshape>(node.op) ||
      (gather != nullptr && !graph.tensors[node.inputs[1]].is_constant))
    return std::nullopt;
  const Tensor& first = graph.tensors[node.inputs[0]];
  Move move{.inputs = node.inputs, .element_bytes = byte_size(first.type)};
  if (gather != nullptr) move.inputs.pop_back();
  for (const TensorId input : move.inputs) move.shapes.push_back(graph.tensors[input].shape);
  for (const int64_t extent : first.shape) move.axes.push_back({move.axes.size(), {{0, extent}}});
  if (gather != nullptr) {
    move.axes[gather->axis].stretches =
        stretches_of(graph.tensors[node.inputs[1]], first.shape[gather->axis]);
  }
  if (const auto* pad = std::get_if<Pad>(&node.op)) move.fill = fill_pattern(first.type, pad->value);
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { arrange(move, op); }) arrange(move, op);
      },
      node.op);
  return move;
}

int input_of(std::span<const Stretch> piece) {
  int input = 0;
  for (const Stretch& stretch : piece) {
    if (stretch.input == Stretch::kFill) return Stretch::kFill;
    input = std::max(input, stretch.input);
  }
  return input;
}

void for_each_piece(const Move& move, const Shape& start, const Shape& size,
                    const std::function<void(std::span<const Stretch>)>& visit) {
  std::vector<std::span<const Stretch>> choices;
  Shape counts;
  for (size_t axis = 0; axis < move.axes.size(); ++axis) {
    const std::span<const Stretch> all = move.axes[axis].stretches;
    choices.emplace_back(stretch_at(all, start[axis]), stretch_at(all, start[axis] + size[axis] - 1) + 1);
    counts.push_back(std::ssize(choices.back()));
  }
  std::vector<Stretch> piece(counts.size());
  Shape pick(counts.size());
  for (bool more = true; more; more = next_index(pick, counts)) {
    for (size_t axis = 0; axis < piece.size(); ++axis)
      piece[axis] = cut_stretch(choices[axis][pick[axis]], start[axis], size[axis]);
    visit(piece);
  }
}

}  // namespace hexlane::kernels

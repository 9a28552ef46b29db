// The matrix unit takes short runs many rows at a time, if all rows move alike and none runs backwards.
// This splits the moves for which that is not so into ones for which it is, and ones with long runs.

#include <algorithm>

#include "compiler_bridge/compose/graph_builder.h"
#include "compiler_bridge/kernels/moves/move.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr int64_t kFewRuns = 256;  // Another layer would cost more than these do.
constexpr int64_t kBlock = 64;
constexpr int64_t kFewRows = 16;

class MoveLowerer {
 public:
  MoveLowerer(GraphBuilder& builder, const Node& node, const Machine& machine)
      : builder_(builder), x_(node.inputs[0]), node_(node), machine_(machine) {}

  // The innermost axis that is padded goes first, and leaves longer runs for the others.
  std::optional<TensorId> lower(const Pad& op) {
    const Shape shape = builder_.shape(x_);
    int64_t axis = std::ssize(shape) - 1;
    while (axis > 0 && op.before[axis] + op.after[axis] == 0) --axis;
    Pad inner{Shape(shape.size()), Shape(shape.size()), op.mode, op.value};
    Pad outer = op;
    std::swap(inner.before[axis], outer.before[axis]);
    std::swap(inner.after[axis], outer.after[axis]);
    const bool has_long_borders =
        op.mode != Pad::Mode::kConstant && op.before[axis] + op.after[axis] >= kBlock * kFewRows;
    const bool has_more = outer.before != Shape(shape.size()) || outer.after != Shape(shape.size());
    if (!has_long_borders && !has_more) return std::nullopt;
    const TensorId x = has_long_borders ? join_borders(op, axis) : builder_.apply(inner, {x_});
    return has_more ? builder_.apply(outer, {x}) : x;
  }

  // Takes the elements in rising order, and then reverses one axis at a time.
  std::optional<TensorId> lower(const Slice& op) {
    const Shape shape = builder_.shape(x_);
    Slice rising = op;
    std::vector<int64_t> falling;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (op.step[axis] > 0 || op.size[axis] == 1) continue;
      falling.push_back(axis);
      rising.start[axis] += (op.size[axis] - 1) * op.step[axis];
      rising.step[axis] = -op.step[axis];
    }
    if (falling.empty()) return std::nullopt;
    TensorId x = op.size == shape ? x_ : builder_.apply(rising, {x_});
    for (const int64_t axis : falling) x = reverse(x, axis);
    return x;
  }

  // Indices that serve many short rows serve one long one, once their axis is the first.
  std::optional<TensorId> lower(const Gather& op) {
    const Shape view = around_axes(builder_.shape(x_), op.axis, op.axis + 1);
    const int64_t picks = builder_.tensor(node_.inputs[1]).elements();
    const int64_t row_bytes = byte_size(builder_.tensor(x_).type, view[2]);
    const bool uses_enough = view[1] * row_bytes <= kBlock * picks;
    if (!is_short(row_bytes) || is_short(view[0] * row_bytes) || view[0] * picks <= kFewRuns || !uses_enough)
      return std::nullopt;
    const TensorId table = builder_.transpose(builder_.reshape(x_, view), {1, 0, 2});
    const TensorId picked = builder_.apply(Gather{0}, {table, builder_.reshape(node_.inputs[1], {picks})});
    return builder_.reshape(builder_.transpose(picked, {1, 0, 2}), builder_.shape(node_.output()));
  }

  bool has_many_short_runs(const kernels::Move& move) const {
    return move.runs() > kFewRuns && is_short(move.mean_run_bytes());
  }

 private:
  bool is_short(int64_t run_bytes) const { return kernels::is_short_run(run_bytes, machine_); }

  TensorId backwards(TensorId x, int64_t axis, int64_t first, int64_t count) {
    return builder_.slice(x, axis, first + count - 1, count, -1);
  }

  // With few rows, a long axis is reversed within blocks, which serve as rows, and then block by block.
  TensorId reverse(TensorId x, int64_t axis) {
    const Shape shape = builder_.shape(x);
    const Shape view = around_axes(shape, axis, axis + 1);
    const int64_t blocks = view[1] / kBlock;
    if (view[0] >= kFewRows || blocks < kFewRows || !is_short(byte_size(builder_.tensor(x).type, view[2])))
      return backwards(x, axis, 0, view[1]);
    const int64_t rest = view[1] % kBlock;
    const TensorId rows = builder_.reshape(x, view);
    const TensorId most =
        builder_.reshape(builder_.slice(rows, 1, rest, blocks * kBlock), {view[0], blocks, kBlock, view[2]});
    TensorId result = builder_.reshape(backwards(backwards(most, 2, 0, kBlock), 1, 0, blocks),
                                       {view[0], blocks * kBlock, view[2]});
    if (rest > 0) result = builder_.apply(Concat{1}, {result, backwards(rows, 1, 0, rest)});
    return builder_.reshape(result, shape);
  }

  // The border that mirrors, or repeats, the start or the end of an axis.
  TensorId border(Pad::Mode mode, int64_t axis, int64_t count, bool at_end) {
    Shape shape = builder_.shape(x_);
    const int64_t taken = mode == Pad::Mode::kEdge ? 1 : count;
    const int64_t skipped = mode == Pad::Mode::kReflect ? 1 : 0;
    const TensorId part = builder_.slice(x_, axis, at_end ? shape[axis] - skipped - taken : skipped, taken);
    shape[axis] = count;
    return mode == Pad::Mode::kEdge ? builder_.apply(Broadcast{shape}, {part}) : reverse(part, axis);
  }

  TensorId join_borders(const Pad& op, int64_t axis) {
    std::vector<TensorId> parts{x_};
    if (op.before[axis] > 0) parts.insert(parts.begin(), border(op.mode, axis, op.before[axis], false));
    if (op.after[axis] > 0) parts.push_back(border(op.mode, axis, op.after[axis], true));
    return builder_.apply(Concat{axis}, parts);
  }

  GraphBuilder& builder_;
  TensorId x_;
  const Node& node_;
  const Machine& machine_;
};

}  // namespace

void lower_moves(Graph& graph, const Context& context) {
  // The builder takes the graph over, so its moves are looked at beforehand.
  std::map<TensorId, kernels::Move> moves;
  for (const Node& node : graph.nodes) {
    if (const auto move = kernels::describe_move(graph, node)) moves.emplace(node.output(), move->in_bytes());
  }
  rewrite_nodes(graph, [&](GraphBuilder& builder, const Node& node) -> std::optional<TensorId> {
    MoveLowerer lowerer(builder, node, context.machine);
    const auto move = moves.find(node.output());
    if (const auto* gather = std::get_if<Gather>(&node.op); gather != nullptr && move == moves.end())
      return lowerer.lower(*gather);
    if (move == moves.end() || !lowerer.has_many_short_runs(move->second)) return std::nullopt;
    if (const auto* pad = std::get_if<Pad>(&node.op)) return lowerer.lower(*pad);
    if (const auto* slice = std::get_if<Slice>(&node.op)) return lowerer.lower(*slice);
    return std::nullopt;
  });
}

}  // namespace hexlane::passes

// DMA pays for every run, so short ones go through the matrix unit. The result is cut into lines that all
// draw on the inputs in the same pattern. Many lines at once are then the rows of a product, in unsigned
// bytes, of the inputs and a 0/1 matrix that holds the pattern.

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "compiler_bridge/kernels/moves/move_kernels.h"
#include "compiler_bridge/kernels/moves/selection.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kLongestLine = 1 << 16;
constexpr int64_t kLongestLineToExtend = 1 << 10;
constexpr int64_t kCommandCycles = 5;  // For a thread to work out a command's addresses and send it.

int64_t segment_width(const Machine& machine) {
  return std::min(std::clamp<int64_t>(machine.matrix.n, 8, 32),
                  machine.matrix.accumulator_tiles * machine.matrix.n);
}

// The bytes of the last axes that every tile of the operand has without a gap.
int64_t slab_of(const Operand& operand) {
  int64_t bytes = 1;
  for (const Dimension& dimension : std::views::reverse(operand.dimensions)) {
    bytes *= dimension.extent;
    if (!dimension.terms.empty() || dimension.window < dimension.extent) break;
  }
  return bytes;
}

// A line is `fold` positions of the last axis of the work, with all of the move's later axes.
class SelectionMove final : public TiledKernel {
 public:
  SelectionMove(const KernelContext& context, const Move& move, size_t work_axes, int64_t fold)
      : machine_(context.machine), move_(move), fold_(fold) {
    worker = Worker::kMatrix;
    lay_out_move(*this, move, work_axes, context.node.output());
    axes.back().granule = fold;
    Shape slabs(move.inputs.size());
    std::ranges::transform(std::span(operands).first(slabs.size()), slabs.begin(), slab_of);
    const int64_t inner = dense_strides(move.shape())[work_axes - 1];
    const int64_t width = segment_width(machine_);
    table_.add({0});
    line_ = select_line(move, fold * inner, width, slabs, table_);
    last_line_ = select_line(move, axes.back().extent % fold * inner, width, slabs, table_);
    most_rows_ = machine_.matrix.m * (machine_.matrix.accumulator_tiles /
                                      ceil_div(std::min(width, fold * inner), machine_.matrix.n));
    const int64_t size = std::ssize(table_.bytes());
    operands.insert(operands.end() - 1, Operand{0, {{size, {}, size}}});
    count_work();
  }

  void add_table(const KernelContext& context) {
    operands[move_.inputs.size()].tensor = context.add_constant("selection", table_.bytes());
  }

  std::optional<double> cycles(const Shape& size) const override { return cycles(size, most_rows_); }

  double cycles(Shape counts, int64_t row_limit) const {
    counts.back() = ceil_div(counts.back(), fold_);
    const Shape block = rows_for(counts, std::min(row_limit, most_rows_)).block;
    const int64_t rows = element_count(block);
    const int64_t feed = ceil_div(rows * work_.lines + work_.depth, machine_.feed_ports());
    const int64_t output = std::max(ceil_div(rows * work_.bytes, machine_.matrix.output_lanes),
                                    ceil_div(rows * std::ssize(line_), machine_.tcm.banks));
    const int64_t each = std::max({feed, ceil_div(rows, machine_.matrix.m) * work_.array_steps, output,
                                   work_.commands * kCommandCycles});
    return static_cast<double>(element_count(blocks_in(counts, block)) * each);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    Box lines = tile;
    lines.size.back() /= fold_;
    if (lines.size.back() > 0) emit_lines(line_, lines, placed, code);
    if (tile.size.back() % fold_ == 0) return;
    lines.start.back() += std::exchange(lines.size.back(), 1) * fold_;
    emit_lines(last_line_, lines, placed, code);
  }

 private:
  // For each row of a product, over a whole line.
  struct Work {
    int64_t bytes = 0;
    int64_t depth = 0;
    int64_t lines = 0;
    int64_t array_steps = 0;
    int64_t commands = 0;
  };

  // The two axes along which the rows of a product lie. The move's first axis, of one, stands for none.
  struct Rows {
    size_t x = 0;
    size_t y = 0;
    Shape block;
  };

  void count_work() {
    for (const Segment& segment : line_) {
      work_.bytes += segment.columns;
      work_.commands += std::ssize(segment.windows) + 1;
      for (const Window& window : segment.windows) {
        work_.depth += window.depth;
        work_.lines += ceil_div(window.depth, machine_.tcm.bank_bytes);
        work_.array_steps +=
            ceil_div(window.depth, machine_.matrix.k) * ceil_div(segment.columns, machine_.matrix.n);
      }
    }
  }

  int64_t step_of(size_t axis) const { return move_.axes[axis].stretches[0].step; }
  int64_t fold_of(size_t axis) const { return axis + 1 == axes.size() ? fold_ : 1; }

  // The matrix unit has no negative pitches.
  Rows rows_for(const Shape& counts, int64_t limit) const {
    Rows rows{.block = Shape(counts.size(), 1)};
    for (size_t axis = counts.size(); axis-- > 1;) {
      if (step_of(axis) < 0 || counts[axis] <= counts[rows.y]) continue;
      rows.y = axis;
      if (std::min(counts[axis], limit) > counts[rows.x]) std::swap(rows.x, rows.y);
    }
    rows.block[rows.x] = std::min(counts[rows.x], limit);
    rows.block[rows.y] = std::min(counts[rows.y], limit / rows.block[rows.x]);
    return rows;
  }

  static Shape blocks_in(Shape counts, const Shape& block) {
    std::ranges::transform(counts, block, counts.begin(), ceil_div);
    return counts;
  }

  void emit_lines(const std::vector<Segment>& line, const Box& lines, std::span<const Placed> placed,
                  TileCode& code) const {
    const Rows rows = rows_for(lines.size, most_rows_);
    const Shape counts = blocks_in(lines.size, rows.block);
    const Placed& result = placed.back();
    for (const Segment& segment : line) {
      Shape index(counts.size());
      for (bool more = true; more; more = next_index(index, counts)) {
        const auto rows_along = [&](size_t axis) {
          return std::min(rows.block[axis], lines.size[axis] - index[axis] * rows.block[axis]);
        };
        Shape position(move_.axes.size());
        for (size_t axis = 0; axis < counts.size(); ++axis)
          position[axis] = lines.start[axis] + index[axis] * rows.block[axis] * fold_of(axis);
        const MatrixRegisters registers{.rows = rows_along(rows.x),
                                        .rows_y = rows_along(rows.y),
                                        .columns = segment.columns,
                                        .b_pitch = segment.columns,
                                        .out_pitch = pitch(rows, rows.x, result.strides[rows.x]),
                                        .out_pitch_y = pitch(rows, rows.y, result.strides[rows.y])};
        multiply(segment, registers, rows, position, placed, code);
        const int64_t table = placed[move_.inputs.size()].address;
        code.store(
            result.address_of(position) + segment.offset,
            segment.column_table ? std::optional(table + segment.column_table.value_or(0)) : std::nullopt);
      }
    }
  }

  int64_t pitch(const Rows& rows, size_t axis, int64_t stride) const {
    return rows.block[axis] > 1 ? stride * fold_of(axis) : 0;
  }

  void multiply(const Segment& segment, MatrixRegisters registers, const Rows& rows, const Shape& position,
                std::span<const Placed> placed, TileCode& code) const {
    const int64_t table = placed[move_.inputs.size()].address;
    for (const Window& window : segment.windows) {
      const Placed& input = placed[window.input];
      const auto stride = [&](size_t axis) { return step_of(axis) * input.strides[move_.axes[axis].from]; };
      int64_t address = input.address_of(window.first);
      for (size_t axis = 0; axis < axes.size(); ++axis) address += position[axis] * stride(axis);
      registers.depth = window.depth;
      registers.a_pitch = pitch(rows, rows.x, stride(rows.x));
      registers.a_pitch_y = pitch(rows, rows.y, stride(rows.y));
      code.multiply(registers, address, table + window.matrix);
    }
    if (!segment.windows.empty()) return;
    // A store needs a product before it, and the table starts with a zero to make one of.
    registers.b_pitch = 0;
    registers.b_transposed = 1;
    code.multiply(registers, table, table);
  }

  const Machine& machine_;
  Move move_;
  int64_t fold_;
  SelectionTable table_;
  std::vector<Segment> line_;
  std::vector<Segment> last_line_;  // What is left when the fold does not divide its axis.
  int64_t most_rows_ = 1;
  Work work_;
};

// Folds that fill a segment or part of one, and the least that fills whole segments.
std::set<int64_t> folds_for(const Move& move, size_t axis, int64_t inner, int64_t width) {
  const int64_t extent = move.axes[axis].extent();
  std::set<int64_t> folds{1};
  for (const int64_t bytes : {width / 4, width / 2, width})
    folds.insert(std::clamp<int64_t>(bytes / inner, 1, extent));
  if (inner < width) folds.insert(std::min(width / std::gcd(inner, width), extent));
  return folds;
}

}  // namespace

std::optional<Offer> offer_selection(const KernelContext& context, const Move& move) {
  const Machine& machine = context.machine;
  const Shape inner = dense_strides(move.shape());
  // All lines have one pattern only along axes that are a single stretch.
  const auto varied = std::ranges::find_if(move.axes, [](const MoveAxis& axis) {
    return axis.stretches.size() > 1 || axis.stretches[0].input != 0;
  });
  std::optional<SelectionMove> best;
  double least = 0;
  for (size_t axis = varied - move.axes.begin(); axis-- > 0;) {
    if (inner[axis] > (best ? kLongestLineToExtend : std::min(kLongestLine, room_for_a_move(machine)))) break;
    for (const int64_t fold : folds_for(move, axis, inner[axis], segment_width(machine))) {
      const SelectionMove trial(context, move, axis + 1, fold);
      if (least_footprint(trial, machine) > room_for_a_move(machine)) continue;
      const int64_t rows_that_fit = ceil_div(room_for_a_move(machine) / 4, fold * inner[axis]);
      const double cycles =
          std::max(trial.cycles(trial.all_work().size, rows_that_fit),
                   cost::move_cycles(spanned_bytes(trial), machine.dma.burst_bytes, machine));
      if (best && least <= cycles) continue;
      best.emplace(trial);
      least = cycles;
    }
  }
  if (!best) return std::nullopt;
  return Offer{least * context.costs.of(*best).scale() + handoff_cycles(machine), [context, trial = *best] {
                 auto kernel = std::make_unique<SelectionMove>(trial);
                 kernel->add_table(context);
                 return kernel;
               }};
}

}  // namespace hexlane::kernels

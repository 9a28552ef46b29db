#include "compiler_bridge/kernels/rows/row_kernel.h"

#include "compiler_bridge/kernels/lanes/limits.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kRowWordBytes = 4;
constexpr int64_t kMostRowsInGroup = 16;
constexpr int64_t kMostPiecesInGroup = 48;  // Bounds the size of the code.
constexpr int64_t kMostUnrolledPieces = 12;
constexpr int64_t kPiecesInLoop = 4;
constexpr double kPacketsForGroup = 70;  // The latencies of the trees, and of what follows them.
constexpr double kPacketsForRow = 3;

// For each row of a group, the control with which vdelta copies that row's word to every lane.
Bytes row_selectors(int64_t rows, int64_t vector_bytes) {
  Bytes controls(rows * vector_bytes);
  for (int64_t at = 0; at < std::ssize(controls); ++at)
    controls[at] = ((at % vector_bytes) ^ (at / vector_bytes * kRowWordBytes)) & -kRowWordBytes;
  return controls;
}

class GroupWriter final : public RowGroup {
 public:
  struct Layout {
    int64_t row_bytes;
    KernelBuilder::Walk table;  // From piece to piece.
    Address selectors;
    std::optional<RowPiece::Tail> tail;
  };

  // The walks go from row to row.
  GroupWriter(KernelBuilder& builder, const Layout& layout, KernelBuilder::Walk input,
              KernelBuilder::Walk output, int64_t rows)
      : builder_(builder), layout_(layout), input_(input), output_(output), rows_(rows) {}

  RowWords fold(Op op, int64_t lane_bytes, const std::vector<RowWords>& given,
                const std::function<Vector(const Row&)>& pass) override {
    // Halves the lanes of two vectors into one, where they take turns in runs of `bytes`.
    const auto merge = [&](Vector first, Vector second, int64_t bytes) {
      const Pair swapped = builder_.pair(Op::kVshuff, {second, first, builder_.constant(bytes)});
      return builder_.vector(op, {swapped.low(), swapped.high()});
    };
    const std::function<Vector(int64_t, int64_t)> tree = [&](int64_t first, int64_t count) {
      if (count == 1) return pass(row(first, given));
      const int64_t half = count / 2;
      const Vector front = tree(first, half);
      return merge(front, first + half < rows_ ? tree(first + half, half) : front, half * kRowWordBytes);
    };
    const int64_t leaves = int64_t{1} << ceil_log2(rows_);
    Words totals{&builder_, tree(0, leaves)};
    for (int64_t bytes = builder_.vector_bytes() / 2; bytes >= leaves * kRowWordBytes; bytes /= 2)
      totals = totals.with(op, totals.shifted(Op::kVror, bytes));
    if (lane_bytes < 4)
      totals = totals.with(Op::kVshuffeH, totals).with(op, totals.with(Op::kVshuffoH, totals));
    if (lane_bytes < 2)
      totals = totals.with(Op::kVshuffeB, totals).with(op, totals.with(Op::kVshuffoB, totals));
    return totals;
  }

  void for_each_row(const std::vector<RowWords>& given,
                    const std::function<void(const Row&)>& pass) override {
    for (int64_t index = 0; index < rows_; ++index) pass(row(index, given));
  }

 private:
  Row row(int64_t index, std::vector<RowWords> given) {
    if (!given.empty() && rows_ > 1) {
      const Words selector{&builder_, builder_.load(layout_.selectors + index * builder_.vector_bytes())};
      for (Words& words : given) words = words.with(Op::kVdelta, selector);
    }
    return {std::move(given), [this, index](const auto& visit) { walk(index, visit); }};
  }

  void walk(int64_t index, const std::function<void(const RowPiece&)>& visit) {
    const int64_t bytes = builder_.vector_bytes();
    const int64_t whole = layout_.row_bytes / bytes;
    const auto pieces = [&](int64_t first, int64_t count, const RowPiece::Tail* tail) {
      std::vector<KernelBuilder::Walk> walks{{input_.start + index * input_.step, bytes},
                                             {output_.start + index * output_.step, bytes},
                                             layout_.table};
      for (KernelBuilder::Walk& one : walks) one.start = one.start + first * one.step;
      builder_.repeat(
          count, count < kMostUnrolledPieces ? count : kPiecesInLoop, walks,
          [&](std::span<const Address> at) { visit({builder_, at[0], at[1], at[2], first == 0, tail}); });
    };
    if (whole > 0) pieces(0, 1, nullptr);
    if (whole > 1) pieces(1, whole - 1, nullptr);
    if (layout_.tail) pieces(whole, 1, &*layout_.tail);
  }

  KernelBuilder& builder_;
  const Layout& layout_;
  KernelBuilder::Walk input_;
  KernelBuilder::Walk output_;
  int64_t rows_;
};

class RowKernel final : public WholeRowKernel {
 public:
  RowKernel(const KernelContext& context, RowProgram program)
      : WholeRowKernel(context),
        program_(std::move(program)),
        element_bytes_(byte_size(context.input(0).type)),
        row_bytes_(program_.length * element_bytes_) {
    const int64_t rows = context.input(0).elements() / program_.length;
    // A group is the least that a tile can be, so it must leave work for every context, and fit easily.
    const int64_t most = std::min(
        {kMostRowsInGroup, bytes_ / kRowWordBytes, kMostPiecesInGroup / ceil_div(row_bytes_, bytes_),
         rows / context.machine.vector.contexts, context.machine.tcm_bytes() / (16 * (row_bytes_ + bytes_))});
    group_ = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
    Bytes table = row_selectors(group_, bytes_);
    table.insert(table.end(), program_.table.begin(), program_.table.end());
    program_.table = {};
    set_operands(context, program_.length, group_, std::move(table));
  }

  std::optional<double> cycles(const Shape& size) const override {
    const double per_row =
        static_cast<double>(ceil_div(row_bytes_, bytes_)) * program_.packets + kPacketsForRow;
    return static_cast<double>(interval_) *
           (static_cast<double>(size[0]) * per_row +
            static_cast<double>(ceil_div(size[0], group_)) * kPacketsForGroup + kCallPackets);
  }

 private:
  std::optional<RowPiece::Tail> make_tail(KernelBuilder& builder) const {
    const int64_t bytes = row_bytes_ % bytes_;
    if (bytes == 0) return std::nullopt;
    const auto first = [&](int64_t count) {
      // qset cannot set them all.
      const Predicate some = builder.predicate(Op::kQset, {builder.constant(count)});
      return count == bytes_ ? builder.predicate(Op::kQnot, {some}) : some;
    };
    RowPiece::Tail tail{builder.constant(bytes), first(bytes)};
    if (element_bytes_ == 2)
      tail.inside_when_widened = {first(round_up(bytes, kRowWordBytes)), first(bytes & -kRowWordBytes)};
    return tail;
  }

  void build(KernelBuilder& builder, int64_t rows, KernelBuilder::Walk input, Address table,
             KernelBuilder::Walk output) const override {
    const GroupWriter::Layout layout{
        row_bytes_, {table + group_ * bytes_, program_.table_step}, table, make_tail(builder)};
    const RowProgram::Passes passes = program_.prepare(builder, layout.table.start);
    const auto group = [&](Address from, Address to, int64_t count) {
      GroupWriter writer(builder, layout, {from, input.step}, {to, output.step}, count);
      passes(writer);
    };
    builder.repeat(rows / group_, 1,
                   {{input.start, group_ * input.step}, {output.start, group_ * output.step}},
                   [&](std::span<const Address> at) { group(at[0], at[1], group_); });
    const int64_t done = rows - rows % group_;
    if (done < rows) group(input.start + done * input.step, output.start + done * output.step, rows - done);
  }

  RowProgram program_;
  int64_t element_bytes_;
  int64_t row_bytes_;
  int64_t group_ = 1;
};

}  // namespace

void WholeRowKernel::set_operands(const KernelContext& context, int64_t length, int64_t rows_in_group,
                                  Bytes table) {
  const int64_t rows = context.input(0).elements() / length;
  const int64_t element_bytes = byte_size(context.input(0).type);
  const int64_t table_bytes = std::ssize(table);
  const std::vector<Dimension> whole_rows{{rows, {{0}}}, {length, {}, length}};
  axes = {{Axis::Family::kRows, rows, rows_in_group}};
  operands = {{.tensor = context.node.inputs[0], .dimensions = whole_rows, .element_bytes = element_bytes},
              {context.add_constant("table", std::move(table)), {{table_bytes, {}, table_bytes}}},
              {.tensor = context.node.output(), .dimensions = whole_rows, .element_bytes = element_bytes}};
  reusable = {context.node.inputs[0]};
}

void WholeRowKernel::emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const {
  Shape variant = tile.size;
  Shape arguments;
  std::vector<KernelBuilder::Walk> walks;
  for (const Placed& operand : placed) {
    const bool is_aligned = operand.address % bytes_ == 0;
    walks.push_back(
        {KernelBuilder::argument(static_cast<int>(arguments.size()), is_aligned), operand.strides[0]});
    arguments.push_back(operand.address);
    variant.insert(variant.end(), {is_aligned ? 1 : 0, operand.strides[0]});
  }
  code.call(
      variant,
      [&](KernelBuilder& builder) { build(builder, tile.size[0], walks[0], walks[1].start, walks[2]); },
      arguments);
}

Vector RowPiece::load(Address from) const {
  return tail == nullptr ? builder.load(from)
                         : builder.vector(Op::kVldn, {from.base, tail->bytes}, from.offset);
}

void RowPiece::store(Vector value) const {
  if (tail == nullptr) {
    builder.store(output, value);
  } else {
    builder.emit(Op::kVstn, {output.base, value, tail->bytes}, output.offset);
  }
}

Vector RowPiece::masked(Vector lanes, int32_t elsewhere) const {
  return tail == nullptr ? lanes : select(tail->inside, Words{&builder, lanes}, elsewhere).lanes;
}

Floats RowPiece::masked_half(size_t half, Floats lanes) const {
  return tail == nullptr ? lanes : select(tail->inside_when_widened.at(half), lanes, 0);
}

void RowPiece::accumulate(Vector& total, Op op, Vector term) const {
  if (is_first) {
    total = term;
  } else {
    builder.emit(op, {total, total, term});
  }
}

void RowPiece::accumulate_product(Vector& total, Op starts, Op adds, Vector a, Vector b) const {
  if (is_first) {
    total = builder.vector(starts, {a, b});
  } else {
    builder.emit(adds, {total, a, b});
  }
}

Kernel make_row_kernel(const KernelContext& context, RowProgram program) {
  return std::make_unique<RowKernel>(context, std::move(program));
}

}  // namespace hexlane::kernels

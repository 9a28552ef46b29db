// Only the element-wise kernels compute in two words. What the others cannot do in one is made of those, and
// of 32-bit reductions.

#include <algorithm>
#include <bit>

#include "compiler_bridge/compose/integers.h"
#include "compiler_bridge/compose/parts.h"
#include "compiler_bridge/passes/integer_ranges.h"
#include "compiler_bridge/passes/passes.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr Format kOneWord{DataType::kI32};
constexpr Format kTwoWords{DataType::kI64};
constexpr int64_t kLongestLongSum = 1 << 30;  // Leaves a digit one bit.

class LongLowering {
 public:
  LongLowering(GraphBuilder& builder, const Node& node, const std::vector<IntegerRange>& ranges)
      : builder_(builder),
        math_(builder),
        node_(node),
        ranges_(ranges),
        x_(node.inputs[0]),
        result_(builder.format(node.output())) {}

  std::optional<TensorId> operator()(const Reduce& op) {
    using enum Reduce::Kind;
    if (!builder_.format(x_).is_plain() || !result_.is_plain()) {
      if (is_long(x_)) return builder_.apply(op, {builder_.convert(x_, kWideFloat)}, result_);
      if (!is_long(node_.output())) return std::nullopt;
      return builder_.convert(builder_.apply(op, {x_}, kWideFloat), result_);
    }
    const IntegerRange range = ranges_[x_];
    const int64_t count = builder_.tensor(x_).elements() / builder_.tensor(node_.output()).elements();
    if (op.kind == kMean) {
      if (range.summed(count).fits(kOneWord.type) && !is_long(node_.output())) return std::nullopt;
      return math_.cast(mean(op.axes, count), result_);
    }
    const bool needs_two_words = info(result_.type).bits == 64 && is_long(node_.output());
    if (op.kind == kMax || op.kind == kMin) {
      if (is_long(x_)) return math_.cast(extreme(op), result_);
      if (!needs_two_words) return std::nullopt;
      return math_.cast(builder_.apply(op, {x_}), result_);
    }
    if (!needs_two_words) return std::nullopt;
    return math_.cast(op.kind == kSum ? sum(x_, range, op.axes, count) : product(op.axes), result_);
  }

  std::optional<TensorId> operator()(const ArgMax& op) {
    if (!is_long(x_)) return std::nullopt;
    const TensorId best = extreme({op.finds_least ? Reduce::Kind::kMin : Reduce::Kind::kMax, {op.axis}});
    const TensorId is_best = builder_.relabel(math_(kEqual, x_, best), {DataType::kU8});
    return builder_.apply(ArgMax{op.axis, false, op.takes_last}, {is_best}, result_);
  }

  // The hardware reads only the low word of an index, so one that is out of range has to stay so in that.
  std::optional<TensorId> operator()(const Gather& op) {
    const TensorId indices = node_.inputs[1];
    const DataType type = builder_.tensor(indices).type;
    const bool may_alias =
        type == DataType::kI64 && is_long(indices) && !builder_.tensor(indices).is_constant;
    if (!may_alias && type != DataType::kU64) return std::nullopt;
    const auto extent = static_cast<double>(builder_.shape(x_)[op.axis]);
    const TensorId held =
        builder_.apply(Unary{Unary::Kind::kClamp, -extent - 1, extent}, {indices}, kOneWord);
    return builder_.apply(op, {x_, held}, result_);
  }

  std::optional<TensorId> operator()(const Binary& op) {
    if (op.kind != kPower || !result_.is_plain()) return std::nullopt;
    return broadcast_to(builder_, power(node_.inputs[1]), builder_.shape(node_.output()));
  }

  template <typename Other>
  std::optional<TensorId> operator()(const Other&) {
    return std::nullopt;
  }

 private:
  using enum Binary::Kind;

  bool is_long(TensorId id) const {
    return builder_.format(id).is_long() && !ranges_[id].fits(kOneWord.type);
  }

  // Digits that are short enough for their sums to fit a word are summed one by one. The sum of one that
  // begins in the high word may wrap, as the whole does.
  TensorId sum(TensorId x, IntegerRange range, const std::vector<int64_t>& axes, int64_t count) {
    need_at_most(count, kLongestLongSum, "terms in a sum beyond 32 bits");
    const int digit_bits = 31 - static_cast<int>(ceil_log2(count));
    std::optional<TensorId> total;
    for (int shift = 0;; shift += digit_bits) {
      const IntegerRange rest{range.least >> shift, range.greatest >> shift};
      const bool is_last = shift >= 32 || rest.summed(count).fits(kOneWord.type);
      TensorId digit = math_.cast(math_.shift_right(x, shift), kOneWord);
      if (!is_last) digit = math_.with(kAnd, digit, (1 << digit_bits) - 1);
      const TensorId digits = builder_.apply(Reduce{Reduce::Kind::kSum, axes}, {digit});
      const TensorId part = math_.shift_left(math_.cast(digits, kTwoWords), shift);
      total = total ? math_(kAdd, *total, part) : part;
      if (is_last) return *total;
    }
  }

  // A sum beyond 64 bits is held as those of the high and of the low words, and divided as by hand.
  TensorId mean(const std::vector<int64_t>& axes, int64_t count) {
    const IntegerRange range = ranges_[x_];
    if (range.summed(count).fits(kTwoWords.type))
      return math_.with(kDivide, sum(x_, range, axes, count), count);
    const TensorId lows =
        sum(math_.cast(x_, {DataType::kU32}), IntegerRange::of(DataType::kU32), axes, count);
    const TensorId highs =
        sum(math_.shift_right(x_, 32), {range.least >> 32, range.greatest >> 32}, axes, count);
    const TensorId upper = math_(kAdd, highs, math_.shift_right(lows, 32));
    const TensorId upper_quotient = math_.with(kFloorDivide, upper, count);
    const TensorId carried =
        math_.shift_left(math_(kSubtract, upper, math_.with(kMultiply, upper_quotient, count)), 32);
    const TensorId lower = math_(kOr, carried, math_.with(kAnd, lows, UINT32_MAX));
    // A negative mean is rounded up.
    const TensorId bias = math_.with(kAnd, math_.shift_right(upper, 63), count - 1);
    const TensorId lower_quotient = math_.with(kDivide, math_(kAdd, lower, bias), count);
    return math_(kAdd, math_.shift_left(upper_quotient, 32), lower_quotient);
  }

  // The best high word, and then the best low word beside such a one. Unsigned words are in the order of
  // signed ones once their top bits are flipped.
  TensorId extreme(const Reduce& op) {
    const Format format = builder_.format(x_);
    const auto flipped = [&](TensorId x) { return math_.with(kXor, math_.cast(x, kOneWord), INT32_MIN); };
    const auto best_low_of = [&](TensorId lows) {
      return math_.cast(flipped(builder_.apply(op, {lows})), {DataType::kU32});
    };
    if (format.type == DataType::kU32) return best_low_of(flipped(x_));
    const auto in_order = [&](TensorId x) {
      return format.type == DataType::kU64 ? flipped(x) : math_.cast(x, kOneWord);
    };
    const TensorId highs = in_order(math_.shift_right(x_, 32));
    const TensorId best_high = builder_.apply(op, {highs});
    const TensorId loser = math_.number(op.kind == Reduce::Kind::kMax ? INT32_MIN : INT32_MAX, kOneWord);
    const TensorId lows = builder_.apply(Select{}, {math_(kEqual, highs, best_high), flipped(x_), loser});
    const TensorId upper = math_.shift_left(math_.cast(in_order(best_high), format), 32);
    return math_(kOr, upper, best_low_of(lows));
  }

  // One half of an axis times the other, again and again.
  TensorId product(const std::vector<int64_t>& axes) {
    TensorId x = math_.cast(x_, result_);
    for (const int64_t axis : axes) {
      for (int64_t size = builder_.shape(x)[axis]; size > 1; size = ceil_div(size, 2)) {
        const TensorId front = builder_.slice(x, axis, 0, size / 2);
        const TensorId pairs = math_(kMultiply, front, builder_.slice(x, axis, size / 2, size / 2));
        x = size % 2 == 0 ? pairs
                          : builder_.apply(Concat{axis}, {pairs, builder_.slice(x, axis, size - 1, 1)});
      }
    }
    return x;
  }

  // By squaring, for each bit that the exponent may have.
  TensorId power(TensorId exponent) {
    const IntegerRange range = ranges_[exponent];
    const TensorId one = math_.number(1, result_);
    const int bits = std::bit_width(static_cast<uint64_t>(std::max<Whole>(range.greatest, 1)));
    std::optional<TensorId> total;
    TensorId square = math_.cast(x_, result_);
    for (int bit = 0; bit < bits; ++bit) {
      if (bit > 0) square = builder_.apply(Unary{Unary::Kind::kSquare}, {square});
      TensorId factor = square;
      if (range.least != range.greatest) {
        const TensorId is_set = math_.with(kAnd, math_.cast(math_.shift_right(exponent, bit), kOneWord), 1);
        factor = builder_.apply(Select{}, {is_set, square, one});
      } else if ((range.least >> bit & 1) == 0) {
        continue;
      }
      total = total ? math_(kMultiply, *total, factor) : factor;
    }
    if (range.least >= 0) return total.value_or(one);
    // The powers of 1 and -1 depend only on the last bit, and any other negative one is a fraction.
    const TensorId is_unit = math_.with(kEqual, builder_.apply(Unary{Unary::Kind::kAbs}, {x_}), 1);
    const TensorId is_whole = math_(kOr, is_unit, math_.with(kGreaterOrEqual, exponent, 0));
    return builder_.apply(Select{}, {is_whole, total.value_or(one), math_.number(0, result_)});
  }

  GraphBuilder& builder_;
  IntegerSteps math_;
  const Node& node_;
  const std::vector<IntegerRange>& ranges_;
  TensorId x_;
  Format result_;
};

}  // namespace

void lower_long_integers(Graph& graph, const Context& context) {
  const std::vector<IntegerRange> stated = find_integer_ranges(graph, context.input_limits);
  rewrite_nodes(graph, [&](GraphBuilder& builder, const Node& node) {
    return std::visit(LongLowering(builder, node, stated), node.op);
  });
  // What held for a node's result still holds, although the steps that now make it may not show that.
  const std::vector<IntegerRange> ranges = find_integer_ranges(graph, context.input_limits);
  for (size_t id = 0; id < ranges.size(); ++id) {
    const bool fits =
        ranges[id].fits(kOneWord.type) || (id < stated.size() && stated[id].fits(kOneWord.type));
    if (fits && graph.tensors[id].format().is_long()) graph.tensors[id].fits_word = true;
  }
}

}  // namespace hexlane::passes

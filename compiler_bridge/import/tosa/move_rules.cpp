#include <algorithm>

#include "compiler_bridge/compose/integers.h"
#include "compiler_bridge/import/tosa/rules.h"

namespace hexlane::tosa {
namespace {

using namespace graph;

Translated identity(const Call& call) { return {call.tensor()}; }

Translated reshape(const Call& call) { return {call.builder().reshape(call.tensor(), call.output().shape)}; }

Translated transpose(const Call& call) {
  return {call.builder().transpose(call.tensor(), call.list("perms"))};
}

Translated repeat(const Call& call) { return {tile(call.builder(), call.tensor(), call.integers(1))}; }

Translated concatenate(const Call& call) {
  return {concat(call.builder(), call.tensors(), call.integer("axis"), call.result())};
}

Translated pad(const Call& call) {
  if (call.output().shape == call.input().shape) return identity(call);
  const std::vector<int64_t> padding = call.integers(1);
  const Pad op{common::at_starts(padding), common::at_ends(padding), Pad::Mode::kConstant,
               reals_of(call.input(2)).at(0)};
  if (call.input().has_64_bits)
    return {pad_with_whole(call.builder(), call.tensor(), op, call.integers(2).at(0))};
  return {call.builder().apply(op, {call.tensor()})};
}

Translated slice(const Call& call) {
  const Shape& size = call.output().shape;
  if (size == call.input().shape) return identity(call);
  return {call.builder().apply(Slice{call.integers(1), Shape(size.size(), 1), size}, {call.tensor()})};
}

Translated reverse(const Call& call) {
  return {common::reverse(call.builder(), call.tensor(), call.integer("axis"))};
}

Translated gather_rows(const Call& call) {
  return {gather(call.builder(), call.tensor(0), call.tensor(1), 1, 1)};
}

Translated scatter_rows(const Call& call) { return {call.builder().apply(Scatter{}, call.tensors())}; }

// Along one axis of a RESIZE, position p lies at (p * step + offset) / unit in the input.
struct Resampling {
  int64_t axis;
  int64_t extent;
  int64_t size;
  int64_t unit = 1;
  int64_t step = 1;
  int64_t offset = 0;

  bool changes_nothing() const { return size == extent && unit == 1 && step == 1 && offset == 0; }

  // The offset is at least -unit.
  int64_t remainder(int64_t position) const { return (position * step + offset + unit) % unit; }
  int64_t source(int64_t position, bool is_next) const {
    const int64_t next = (position * step + offset + unit) / unit;
    return std::clamp<int64_t>(is_next ? next : next - 1, 0, extent - 1);
  }

  Shape nearest() const {
    Shape sources(size);
    for (int64_t position = 0; position < size; ++position)
      sources[position] = source(position, 2 * remainder(position) >= unit);
    return sources;
  }

  // The two weights add up to 1 for floats, and to `unit` for integers.
  Interpolate linear(bool is_real) const {
    Interpolate op{axis, 2};
    const auto divisor = static_cast<double>(is_real ? unit : 1);
    for (int64_t position = 0; position < size; ++position) {
      const auto next = static_cast<double>(remainder(position));
      op.sources.insert(op.sources.end(), {source(position, false), source(position, true)});
      op.weights.insert(op.weights.end(), {(static_cast<double>(unit) - next) / divisor, next / divisor});
    }
    return op;
  }
};

Resampling resampling_along(const Call& call, int64_t axis) {
  Resampling along{axis, call.input().shape[axis], call.output().shape[axis]};
  if (axis == 1 || axis == 2) {
    along.unit = common::at_starts(call.integers(1)).at(axis - 1);
    along.step = common::at_ends(call.integers(1)).at(axis - 1);
    along.offset = call.integers(2).at(axis - 1);
  }
  return along;
}

// The lanes interpolate in 32 bits, so the upper and lower bits of x take their turns.
TensorId interpolate_to_48_bits(GraphBuilder& builder, const Interpolate& op, TensorId x) {
  using enum Binary::Kind;
  constexpr int kLowBits = 11;  // As many as a unit has.
  const auto with = [&](Binary::Kind kind, TensorId value, double number, const Format& result) {
    return builder.apply(Binary{kind}, {value, builder.scalar(number, {DataType::kI32})}, result);
  };
  const TensorId upper = builder.apply(op, {with(kShiftRight, x, kLowBits, {DataType::kI32})});
  const TensorId lower = builder.apply(op, {with(kAnd, x, (1 << kLowBits) - 1, {DataType::kI32})});
  return builder.apply(Binary{kAdd}, {with(kMultiply, upper, 1 << kLowBits, {DataType::kI64}), lower});
}

TensorId resize_bilinear(const Call& call) {
  GraphBuilder& builder = call.builder();
  std::vector<Resampling> steps;
  for (const int64_t axis : resizing_order(call.input().shape, call.output().shape)) {
    if (const Resampling along = resampling_along(call, axis); !along.changes_nothing())
      steps.push_back(along);
  }
  TensorId x = call.tensor();
  const bool is_real = call.result().is_float();
  int64_t reach = -info(builder.format(x).type).min;
  for (const Resampling& along : steps) {
    const Interpolate op = along.linear(is_real);
    if (is_real) {
      x = builder.apply(op, {x}, &along == &steps.back() ? call.result() : kWideFloat);
    } else {
      reach *= along.unit;
      x = -reach < INT32_MIN ? interpolate_to_48_bits(builder, op, x)
                             : builder.apply(op, {x}, {DataType::kI32});
    }
  }
  return builder.convert(x, call.result());
}

Translated resize_image(const Call& call) {
  if (call.word("mode") == "BILINEAR") return {resize_bilinear(call)};
  const std::vector<Shape> positions{
      {}, resampling_along(call, 1).nearest(), resampling_along(call, 2).nearest(), {}};
  return {pick_positions(call.builder(), call.tensor(), positions)};
}

}  // namespace

std::vector<Rule> move_rules() {
  return {{"CONCAT", concatenate},
          {"GATHER", gather_rows},
          {"IDENTITY", identity},
          {"PAD", pad, 1, kConstantOperands},
          {"RESHAPE", reshape, 1, kConstantOperands},
          {"RESIZE", resize_image, 1, kConstantOperands},
          {"REVERSE", reverse},
          {"SCATTER", scatter_rows},
          {"SLICE", slice, 1, kConstantOperands},
          {"TILE", repeat, 1, kConstantOperands},
          {"TRANSPOSE", transpose}};
}

}  // namespace hexlane::tosa

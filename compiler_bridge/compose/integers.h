#pragma once

#include "compiler_bridge/compose/composites.h"

// Exact arithmetic on plain integers of any width.
namespace hexlane::graph {

// A constant whose values do not pass through doubles, which would round those beyond 2^53.
TensorId whole_constant(GraphBuilder& builder, const std::vector<Whole>& values, const Shape& shape,
                        const Format& format);

// start, start + step and so on, short of `end`; refuses more than `most` of them.
std::vector<Whole> whole_sequence(Whole start, Whole end, Whole step, int64_t most);

// Writes steps whose results, and the numbers beside them, have the type of the first argument.
class IntegerSteps {
 public:
  explicit IntegerSteps(GraphBuilder& builder) : builder_(builder) {}

  TensorId operator()(Binary::Kind kind, TensorId a, TensorId b) {
    return builder_.apply(Binary{kind}, {a, b});
  }
  TensorId number(Whole value, const Format& format) { return whole_constant(builder_, {value}, {}, format); }
  TensorId with(Binary::Kind kind, TensorId x, Whole value) {
    return (*this)(kind, x, number(value, builder_.format(x)));
  }

  // These add nothing where they would change nothing.
  TensorId cast(TensorId x, const Format& format);
  TensorId shift_left(TensorId x, int bits) {
    return bits == 0 ? x : with(Binary::Kind::kShiftLeft, x, bits);
  }
  TensorId shift_right(TensorId x, int bits) {
    return bits == 0 ? x : with(Binary::Kind::kShiftRight, x, bits);
  }

 private:
  GraphBuilder& builder_;
};

// Pads a plain integer with any value of its type, in place of the operator's own.
TensorId pad_with_whole(GraphBuilder& builder, TensorId x, Pad op, Whole value);

// As matrix_product(), for plain integers; it wraps in the result's type.
TensorId integer_product(GraphBuilder& builder, const Product& product, bool transposes_x = false,
                         bool transposes_weights = false);

}  // namespace hexlane::graph

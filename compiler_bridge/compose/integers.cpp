#include "compiler_bridge/compose/integers.h"

#include <algorithm>

#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

constexpr int kDigitBits = 16;                     // The most that the matrix unit multiplies.
constexpr int64_t kDeepestDigitProduct = 1 << 13;  // Keeps a sum within its accumulators.

std::vector<TensorId> digits_of(GraphBuilder& builder, TensorId x, const Format& result) {
  IntegerSteps math(builder);
  x = math.cast(x, result);
  std::vector<TensorId> digits;
  for (int shift = 0; shift < info(result.type).bits; shift += kDigitBits)
    digits.push_back(math.cast(math.shift_right(x, shift), {DataType::kU16}));
  return digits;
}

}  // namespace

TensorId whole_constant(GraphBuilder& builder, const std::vector<Whole>& values, const Shape& shape,
                        const Format& format) {
  return builder.stored_constant(encode_wholes(format.type, values), shape, format);
}

std::vector<Whole> whole_sequence(Whole start, Whole end, Whole step, int64_t most) {
  if (step == 0) refuse("its range has no end");
  const Whole count = (end - start + step - (step > 0 ? 1 : -1)) / step;
  if (count > most) refuse("its range has {} elements; the limit is {}", count, most);
  std::vector<Whole> values(static_cast<size_t>(std::max<Whole>(count, 0)));
  for (size_t at = 0; at < values.size(); ++at) values[at] = start + Whole{at} * step;
  return values;
}

TensorId IntegerSteps::cast(TensorId x, const Format& format) {
  return builder_.tensor(x).type == format.type ? x : builder_.apply(Unary{Unary::Kind::kCast}, {x}, format);
}

TensorId pad_with_whole(GraphBuilder& builder, TensorId x, Pad op, Whole value) {
  if (wrapped(value, builder.tensor(x).type) != value)
    refuse("its pad value {} is not a {}", value, info(builder.tensor(x).type).name);
  op.value = static_cast<double>(value);
  if (saturated(op.value, builder.tensor(x).type) == value) return builder.apply(op, {x});
  // Flipping the value's bits twice leaves the elements as they were, and turns zeros into it.
  IntegerSteps math(builder);
  op.value = 0;
  return math.with(Binary::Kind::kXor, builder.apply(op, {math.with(Binary::Kind::kXor, x, value)}), value);
}

// A long multiplication of 16-bit digits, less those products that lie wholly above the result's bits.
TensorId integer_product(GraphBuilder& builder, const Product& product, bool transposes_x,
                         bool transposes_weights) {
  IntegerSteps math(builder);
  const auto depth_axis = [&](TensorId id, bool is_last) {
    return is_last || builder.tensor(id).rank() == 1 ? -1 : -2;
  };
  const int64_t x_axis = resolve_axis(depth_axis(product.x, !transposes_x), builder.tensor(product.x).rank());
  const int64_t weights_axis =
      resolve_axis(depth_axis(product.weights, transposes_weights), builder.tensor(product.weights).rank());
  const int64_t depth = builder.shape(product.x)[x_axis];
  if (depth != builder.shape(product.weights)[weights_axis])
    refuse("{} cannot be multiplied by {}", to_string(builder.shape(product.x)),
           to_string(builder.shape(product.weights)));
  const std::vector<TensorId> x = digits_of(builder, product.x, product.result);
  const std::vector<TensorId> weights = digits_of(builder, product.weights, product.result);
  std::vector<TensorId> terms;
  for (int64_t first = 0; first < depth; first += kDeepestDigitProduct) {
    const int64_t size = std::min(kDeepestDigitProduct, depth - first);
    for (size_t left = 0; left < x.size(); ++left) {
      for (size_t right = 0; left + right < x.size(); ++right) {
        Product part{.x = builder.slice(x[left], x_axis, first, size),
                     .weights = builder.slice(weights[right], weights_axis, first, size),
                     .result = {DataType::kI64}};
        // That of the lowest digits stands for the source's product.
        if (left + right > 0) part.source_macs = MacCount{};
        const TensorId sums = matrix_product(builder, part, transposes_x, transposes_weights);
        terms.push_back(
            math.shift_left(math.cast(sums, product.result), kDigitBits * static_cast<int>(left + right)));
      }
    }
  }
  if (product.bias) terms.push_back(*product.bias);
  TensorId total = terms[0];
  for (const TensorId term : std::span(terms).subspan(1)) total = math(Binary::Kind::kAdd, total, term);
  return total;
}

}  // namespace hexlane::graph

#include <bit>

#include "compiler_bridge/import/onnx/quantisation.h"
#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

constexpr Format kSums{DataType::kI32};

// An operand of an exact sum. `axis` is where several zero points lie, and only weights can keep those.
TensorId less_zero_point(Call& call, size_t input, int64_t axis) {
  GraphBuilder& builder = call.builder;
  const Value& x = call.filled(input);
  const size_t zero_point = input + 2;
  if (x.type != DataType::kU8 && x.type != DataType::kI8) refuse("it multiplies 8-bit integers only");
  if (!call.has(zero_point)) return builder.relabel(x.id, {x.type, Encoding{}});
  if (call.format(zero_point) != call.format(input)) refuse("a zero point must have the type of its tensor");
  const int64_t count = element_count(call.filled(zero_point).shape);
  if (count == 1 && call.is_fixed(zero_point))
    return builder.relabel(x.id, {x.type, Encoding{1, call.integer(zero_point)}});
  TensorId zeros = call.input(zero_point);
  if (call.rank(zero_point) == 1 && count > 1) {
    axis = graph::resolve_axis(axis, x.rank());
    if (input == 1 && call.is_constant(input) && call.is_constant(zero_point)) {
      Tensor weights = builder.tensor(call.input(input));
      weights.encoded_axis = axis;
      for (const int64_t zero : call.integers(zero_point)) weights.encodings.push_back({1, zero});
      return builder.constant(std::move(weights));
    }
    zeros = builder.reshape(zeros, along_axis(x.rank(), axis, count));
  }
  const TensorId difference = Arithmetic(builder, {DataType::kI16}).subtract(call.input(input), zeros);
  return builder.relabel(difference, {DataType::kI16, Encoding{}});
}

void integer_convolution(Call& call) {
  call.give(convolve(call, {less_zero_point(call, 0, 1), less_zero_point(call, 1, 0), std::nullopt, kSums}));
}

void integer_matrix_product(Call& call) {
  GraphBuilder& builder = call.builder;
  const TensorId weights = less_zero_point(call, 1, -1);
  const bool is_dynamic = call.has(2) && !call.is_fixed(2) && element_count(call.shape(2)) == 1 &&
                          builder.tensor(weights).is_constant && call.rank(1) == 2;
  if (!is_dynamic)
    return call.give(
        graph::matrix_product(builder, {less_zero_point(call, 0, -2), weights, std::nullopt, kSums}));
  // Taking a computed zero point off afterwards keeps the product at 8 bits.
  const TensorId x = builder.relabel(call.moved(), {call.value(0).type, Encoding{}});
  const TensorId sums = graph::matrix_product(builder, {x, weights, std::nullopt, kSums});
  const std::vector<double> values = builder.tensor(weights).real_values();
  std::vector<double> columns(call.shape(1)[1]);
  for (size_t at = 0; at < values.size(); ++at) columns[at % columns.size()] += values[at];
  Arithmetic math(builder, kSums);
  const TensorId zero_point = builder.convert(builder.reshape(call.input(2), {}), kSums);
  call.give(math.subtract(
      sums, math.multiply(zero_point, builder.constant(columns, {std::ssize(columns)}, kSums))));
}

// The first `length` fields of each of `rows` packed rows, as [length, rows].
std::vector<double> unpack_rows(Call& call, size_t input, int64_t bits, int64_t rows, int64_t length,
                                int64_t row_bytes) {
  if (call.value(input).type != DataType::kU8 || element_count(call.filled(input).shape) != rows * row_bytes)
    refuse("a packed input has shape {}, but needs {} rows of {} bytes", to_string(call.shape(input)), rows,
           row_bytes);
  const std::vector<int64_t> bytes = call.integers(input);
  std::vector<double> fields(length * rows);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = 0; at < length; ++at)
      fields[at * rows + row] =
          (bytes[row * row_bytes + at * bits / 8] >> (at * bits % 8)) & ((1 << bits) - 1);
  }
  return fields;
}

void packed_matrix_product(Call& call) {
  const int64_t bits = call.integer_or("bits", 4);
  const auto block = call.attribute<int64_t>("block_size");
  const Shape shape{call.attribute<int64_t>("K"), call.attribute<int64_t>("N")};
  if (bits != 2 && bits != 4 && bits != 8) refuse("{} bits are not supported, only 2, 4 and 8", bits);
  if (block < 16 || block > 1 << 20 || !std::has_single_bit<uint64_t>(block))
    refuse("its block size must be a power of two from 16");
  if (call.has(4) || call.flag("weight_prepacked")) refuse("g_idx and prepacked weights are not supported");
  if (call.has(3) && call.value(3).is_float()) refuse("float zero points are not supported");
  check_shape(shape);
  const int64_t columns = shape[1];
  const int64_t blocks = ceil_div(shape[0], block);
  const std::vector<double> stored = unpack_rows(call, 1, bits, columns, shape[0], blocks * block * bits / 8);
  const std::vector<double> zeros =
      call.has(3) ? unpack_rows(call, 3, bits, columns, blocks, ceil_div(blocks * bits, 8))
                  : std::vector<double>(blocks * columns, 1 << (bits - 1));
  if (element_count(call.shape(2)) != columns * blocks) refuse("it needs {} scales", columns * blocks);
  GraphBuilder& builder = call.builder;
  const Tensor integers =
      Tensor::holding(builder.tensor(call.value(1).id).name, {DataType::kU8}, shape, stored);
  const TensorId weights =
      blocked_constant(builder, integers, bits < 8, block, transposed(call.reals(2), blocks), zeros);
  call.give(graph::matrix_product(builder, {call.input(), weights, bias_of(call, 5), call.float_format()}));
}

}  // namespace

Rules integer_product_rules() {
  return {
      {"ConvInteger", integer_convolution, 4, kConvolutionAttributes,
       "A computed zero point makes its tensor 16 bits wide."},
      {"MatMulInteger", integer_matrix_product, 4},
      {"com.microsoft.MatMulNBits", packed_matrix_product, 6,
       "K N accuracy_level bits block_size weight_prepacked",
       "4 or 8 bits, or 2 held in 4. No `g_idx`, float zero points or prepacked weights."},
  };
}

}  // namespace hexlane::onnx_import

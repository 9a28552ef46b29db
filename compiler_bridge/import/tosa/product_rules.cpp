// Floats are summed in fp32 whatever acc_type says, which the specification allows.
#include <algorithm>
#include <cmath>

#include "compiler_bridge/import/tosa/rules.h"

namespace hexlane::tosa {
namespace {

using namespace graph;

enum : uint8_t { kInput, kWeights, kBias, kInputZero, kWeightZero };
enum : uint8_t { kLeft, kRight, kLeftZero, kRightZero };

// Leaves the other half of the accumulators' range to the products.
constexpr double kMostStagedBias = 0x1p46;

// From [OC, taps..., IC], or the depthwise [KH, KW, C, M], to [taps..., IC / groups, OC].
TensorId filter_of(const Call& call, bool is_depthwise) {
  GraphBuilder& builder = call.builder();
  const Shape& shape = call.input(kWeights).shape;
  std::vector<int64_t> order = counting(std::ssize(shape));
  std::ranges::rotate(order, order.begin() + 1);
  const TensorId stated = call.centred_tensor(kWeights, kWeightZero);
  const TensorId filter = is_depthwise ? builder.reshape(stated, {shape[0], shape[1], 1, shape[2] * shape[3]})
                                       : builder.transpose(stated, order);
  const bool packs = call.input(kWeights).type == Type::kInt4 && builder.tensor(filter).is_constant;
  return packs ? builder.convert(filter, {DataType::kI4}) : filter;
}

bool stages_bias(const Call& call) {
  const Value& bias = call.input(kBias);
  const auto fits = [](double value) { return std::abs(value) < kMostStagedBias; };
  return is_float(bias.type) || (bias.data && std::ranges::all_of(reals_of(bias), fits));
}

// Without a bias that the output stage cannot add.
Product product_of(const Call& call, bool is_depthwise = false) {
  Product product{call.centred_tensor(kInput, kInputZero), filter_of(call, is_depthwise), {}, call.result()};
  if (stages_bias(call)) product.bias = call.tensor(kBias);
  return product;
}

Translated add_bias(const Call& call, TensorId sums) {
  return {call.builder().apply(Binary{Binary::Kind::kAdd}, {sums, call.tensor(kBias)})};
}

template <bool kIsDepthwise>
Translated convolve(const Call& call) {
  const std::vector<int64_t>& pad = call.list("pad");
  const Sliding sliding{call.list("stride"), call.list("dilation"), common::at_starts(pad),
                        common::at_ends(pad)};
  const Product product = product_of(call, kIsDepthwise);
  const TensorId sums =
      convolution(call.builder(), product, sliding, kIsDepthwise ? call.input().shape.back() : 1);
  return product.bias ? Translated{sums} : add_bias(call, sums);
}

Translated convolve_transposed(const Call& call) {
  const std::vector<int64_t>& out_pad = call.list("out_pad");
  const Sliding sliding{.stride = call.list("stride"), .pad_before = {-out_pad[0], -out_pad[2]}};
  const auto build = [&builder = call.builder(), sliding,
                      sizes = axes_between(call.output().shape, 1, 3)](const Product& product) {
    return transposed_convolution(builder, product, sliding, 1, sizes);
  };
  const Product product = product_of(call);
  const TensorId sums = build(product);
  if (!product.bias) return add_bias(call, sums);
  if (product.result.is_float()) return {sums};
  return {sums, OpenSum{product, build, origin_of(call.operation())}};
}

Translated multiply_matrices(const Call& call) {
  const Product product{
      call.centred_tensor(kLeft, kLeftZero), call.centred_tensor(kRight, kRightZero), {}, call.result()};
  return {matrix_product(call.builder(), product)};
}

}  // namespace

std::vector<Rule> product_rules() {
  constexpr std::string_view kLimits =
      "Zero points must be constants. Floats are summed in fp32, whatever `acc_type` says.";
  return {{"CONV2D", convolve<false>, kInputZero, kLimits},
          {"CONV3D", convolve<false>, kInputZero, kLimits},
          {"DEPTHWISE_CONV2D", convolve<true>, kInputZero, kLimits},
          {"TRANSPOSE_CONV2D", convolve_transposed, kInputZero, kLimits},
          {"MATMUL", multiply_matrices, kLeftZero, kLimits}};
}

}  // namespace hexlane::tosa

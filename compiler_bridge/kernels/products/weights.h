#pragma once

#include "compiler_bridge/kernels/products/product.h"

// What the matrix unit needs of a product's weights. Seeded ones stay seeded, unless they must be laid out
// anew.
namespace hexlane::kernels {

// Sums stay within this, which leaves as much again of the accumulators for a bias.
inline constexpr double kMaxSum = 0x1p46;

// The numbers that an array may hold: all of its elements, or just the palette of a seeded one.
std::vector<double> possible_values(DataType type, const Blob& array);

// The array with each of those replaced.
Blob with_values(const Blob& array, DataType from, DataType to, std::span<const double> values);

// The most that a sum of `length` products can be, for integers less their zero points.
double greatest_sum(const graph::Tensor& x, const graph::Tensor& weights, int64_t length);

// Whether the matrix unit takes these operands, and its accumulators leave enough bits for their scales.
bool suits_matrix_unit(const graph::Tensor& x, const graph::Tensor& weights, int64_t length);

// The weights as they are, if the matrix unit can read them so. Otherwise a copy, in which 4-bit rows are
// whole bytes, and each bundle of groups is zero off its diagonal.
graph::TensorId lay_out_weights(const KernelContext& context, const Product& product, int64_t side_by_side);

// A plane of zero points, if they are not all the same.
std::optional<graph::TensorId> make_zero_points(const KernelContext& context, DataType laid_out_as);

struct BlockScales {
  graph::TensorId plane;
  DataType type;
  std::vector<double> units;  // What a scale of 1 stands for: for each output, or one for all.
};

std::optional<BlockScales> make_block_scales(const KernelContext& context, const Product& product);

}  // namespace hexlane::kernels

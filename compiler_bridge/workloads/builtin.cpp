#include "compiler_bridge/workloads/builtin.h"

#include <cmath>

#include "compiler_bridge/compose/graph_builder.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::workloads {

graph::Graph make_gemm(int64_t m, int64_t n, int64_t k) {
  for (const Shape& shape : {Shape{m, k}, Shape{k, n}, Shape{m, n}}) check_shape(shape);
  constexpr double kOperandScale = 1.0 / 128;
  graph::GraphBuilder builder;
  const graph::Format operand{DataType::kI8, Encoding{kOperandScale}};
  const auto a = builder.at("rows").reshape(builder.input("a", {m, k}, operand), {1, 1, m, k});
  const auto b = builder.weights("b", {1, 1, k, n}, operand);
  const graph::Format sum{DataType::kI8, Encoding{std::sqrt(static_cast<double>(k)) * kOperandScale}};
  const auto c = builder.at("gemm").apply(graph::Convolution{}, {a, b}, sum);
  builder.output(builder.at("c").reshape(c, {m, n}), "c");
  return builder.finish();
}

graph::Graph make_builtin(std::string_view name, const PrecisionOptions&) {
  if (name == "vocoder") return make_vocoder();
  const std::vector<std::string_view> parts = split(name, ':');
  if (parts[0] != "gemm") refuse("no such workload; there are builtin:vocoder and builtin:gemm:MxNxK");
  Shape sizes;
  for (const std::string_view size : split(parts.back(), 'x'))
    sizes.push_back(parse_integer(size).value_or(0));
  if (parts.size() != 2 || sizes.size() != 3 || std::ranges::min(sizes) < 1) {
    refuse("expected three sizes of 1 or more, as in builtin:gemm:1024x1024x1024");
  }
  return make_gemm(sizes[0], sizes[1], sizes[2]);
}

}  // namespace hexlane::workloads

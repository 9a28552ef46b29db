// Picks the cheapest form for an element-wise operator. What has none of its own runs in 32-bit lanes.

#include <map>

#include "compiler_bridge/kernels/formula.h"
#include "compiler_bridge/kernels/lanes/lane_access.h"
#include "compiler_bridge/kernels/lanes/unsigned_bytes.h"
#include "compiler_bridge/kernels/linear.h"

namespace hexlane::kernels {
namespace {

using Kind = graph::Binary::Kind;

constexpr int64_t kLongestExpandedPeriod = 8192;
constexpr double kNearlyZero = 1e-20;  // In place of a zero divisor: x / 0 saturates, and 0 / 0 is 0.

// The constant's value at each element of one period of the result, if that is short enough to tabulate.
std::optional<std::vector<double>> one_period(const graph::Tensor& constant, const Shape& result) {
  const Shape shape = graph::with_rank(constant.shape, result.size());
  const auto first = std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) - shape.begin();
  const Shape period(result.begin() + first, result.end());
  if (element_count(period) > kLongestExpandedPeriod) return std::nullopt;
  const std::vector<double> values = constant.real_values();
  const Shape strides = dense_strides(shape);
  std::vector<double> expanded;
  Shape index(period.size());
  for (bool more = true; more; more = next_index(index, period)) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < period.size(); ++axis)
      offset += index[axis] % shape[first + axis] * strides[first + axis];
    expanded.push_back(values[offset]);
  }
  return expanded;
}

std::optional<LaneProgram> with_constant(const KernelContext& context, Kind kind, size_t side) {
  const graph::Tensor constant = context.input(side);
  const bool is_linear = kind == Kind::kAdd || kind == Kind::kSubtract || kind == Kind::kMultiply ||
                         (kind == Kind::kDivide && side == 1);
  if (!is_linear || !constant.is_constant ||
      context.input(1 - side).elements() != context.output().elements())
    return std::nullopt;
  const auto values = one_period(constant, context.output().shape);
  if (!values) return std::nullopt;
  std::vector<double> scale(values->size(), kind == Kind::kSubtract && side == 0 ? -1 : 1);
  std::vector<double> shift(values->size());
  for (size_t at = 0; at < values->size(); ++at) {
    const double value = (*values)[at];
    switch (kind) {
      case Kind::kMultiply: scale[at] = value; break;
      case Kind::kDivide: scale[at] = 1 / (value == 0 ? kNearlyZero : value); break;
      default: shift[at] = kind == Kind::kSubtract && side == 1 ? -value : value;
    }
  }
  return scale_and_shift(context, 1 - side, scale, shift);
}

bool all_are(const KernelContext& context, bool (*holds)(const graph::Tensor&)) {
  return holds(context.output()) &&
         std::ranges::all_of(context.graph.inputs_of(context.node),
                             [&](const graph::Tensor* input) { return holds(*input); });
}

bool is_half(const graph::Tensor& tensor) { return tensor.type == DataType::kF16; }

std::optional<LaneProgram> on_bytes(const KernelContext& context, Kind kind) {
  if (!all_are(context, is_quantised_byte)) return std::nullopt;
  std::optional<LaneProgram> program = with_constant(context, kind, 1);
  if (!program) program = with_constant(context, kind, 0);
  if (!program && (kind == Kind::kAdd || kind == Kind::kSubtract))
    program = weighted_sum(context, kind == Kind::kAdd ? 1 : -1);
  return program;
}

std::optional<LaneProgram> on_halves(const KernelContext& context, Kind kind) {
  static const std::map<Kind, Op> instructions{{Kind::kAdd, Op::kVaddHf},
                                               {Kind::kSubtract, Op::kVsubHf},
                                               {Kind::kMultiply, Op::kVmpyHf},
                                               {Kind::kMinimum, Op::kVminHf},
                                               {Kind::kMaximum, Op::kVmaxHf}};
  if (!all_are(context, is_half) || !instructions.contains(kind)) return std::nullopt;
  LaneProgram program{context.node.inputs, context.output().shape, LaneForm::kAsStored, 2.5, 4};
  program.prepare = [op = instructions.at(kind)](KernelBuilder& builder, Address) -> LaneFunction {
    return [op, &builder](std::span<const Vector> x) { return builder.vector(op, {x[0], x[1]}); };
  };
  return program;
}

std::optional<LaneProgram> clamp_halves(const KernelContext& context, const graph::Unary& op) {
  const bool is_relu = op.kind == graph::Unary::Kind::kRelu;
  if (!all_are(context, is_half) || (!is_relu && op.kind != graph::Unary::Kind::kClamp)) return std::nullopt;
  LaneProgram program{context.node.inputs, context.input(0).shape, LaneForm::kAsStored, 1.5, 4};
  program.prepare = [=](KernelBuilder& builder, Address) -> LaneFunction {
    const Vector low = builder.splat(Op::kVsplatH, float_to_half(is_relu ? 0 : static_cast<float>(op.alpha)));
    const Vector high = builder.splat(Op::kVsplatH, float_to_half(static_cast<float>(op.beta)));
    return [=, &builder](std::span<const Vector> x) {
      const Vector raised = builder.vector(Op::kVmaxHf, {x[0], low});
      return is_relu ? raised : builder.vector(Op::kVminHf, {raised, high});
    };
  };
  return program;
}

Kernel in_words(const KernelContext& context) {
  const auto formula = as_formula(context.node.op, context.graph.inputs_of(context.node), context.output());
  return make_formula_kernel(context, formula.value_or(graph::Formula{}), context.node.inputs);
}

}  // namespace

Kernel make_kernel(const KernelContext& context, const graph::Unary& op) {
  std::optional<LaneProgram> program = clamp_halves(context, op);
  return program ? make_elementwise(context, std::move(*program)) : in_words(context);
}

Kernel make_kernel(const KernelContext& context, const graph::Binary& op) {
  std::optional<LaneProgram> program = on_bytes(context, op.kind);
  if (!program) program = on_halves(context, op.kind);
  return program ? make_elementwise(context, std::move(*program)) : in_words(context);
}

Kernel make_kernel(const KernelContext& context, const graph::Select&) { return in_words(context); }
Kernel make_kernel(const KernelContext& context, const graph::Rescale&) { return in_words(context); }
Kernel make_kernel(const KernelContext& context, const graph::Table&) { return in_words(context); }
Kernel make_kernel(const KernelContext& context, const graph::Formula&) { return in_words(context); }

Kernel make_kernel(const KernelContext& context, const graph::ScaleShift&) {
  using graph::kWideFloat;
  const int64_t channels = context.input(1).elements();
  const std::vector<double> scale = context.parameter(1, channels, 1);
  const std::vector<double> shift = context.parameter(2, channels, 0);
  if (is_quantised_byte(context.input(0)) && is_quantised_byte(context.output()))
    return make_elementwise(context, scale_and_shift(context, 0, scale, shift));
  const graph::Formula formula{
      {{graph::Binary{Kind::kMultiply}, {0, 1}, {context.input(0).format(), kWideFloat}, kWideFloat},
       {graph::Binary{Kind::kAdd}, {3, 2}, {kWideFloat, kWideFloat}, context.output().format()}}};
  return make_formula_kernel(context, formula,
                             {context.node.inputs[0], add_array(context, "scale", DataType::kF32, scale),
                              add_array(context, "shift", DataType::kF32, shift)});
}

}  // namespace hexlane::kernels

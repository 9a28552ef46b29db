#include <numeric>

#include "compiler_bridge/kernels/lanes/word_functions.h"
#include "compiler_bridge/kernels/lines/lines.h"
#include "compiler_bridge/kernels/lines/pool.h"

namespace hexlane::kernels {

using graph::Format;
using graph::Reduce;

// The passes leave only neighbouring axes, and no mean of plain integers.
Kernel make_kernel(const KernelContext& context, const graph::Reduce& op) {
  const Format from = context.input(0).format();
  const Format to = context.output().format();
  const Shape around = graph::around_axes(context.input(0).shape, op.axes.at(0), op.axes.back() + 1);
  if (reduces_as_pool(op.kind, from.type, around, context.machine))
    return make_reducing_pool(context, op.kind, around);
  const int64_t length = around[1];
  const bool is_exact = from.is_plain() && to.is_plain();
  const bool selects = op.kind == Reduce::Kind::kMax || op.kind == Reduce::Kind::kMin;
  // Stored integers add up exactly, as long as the sum fits.
  const bool sum_fits = op.kind != Reduce::Kind::kProduct && info(from.type).bits + ceil_log2(length) < 32;
  const Folding folding{op.kind, !is_exact && (from.is_float() || (!selects && !sum_fits))};
  const double factor = (op.kind == Reduce::Kind::kProduct ? 1 : from.scale()) /
                        (op.kind == Reduce::Kind::kMean ? static_cast<double>(length) : 1);

  const auto term = [=](const Line::Element& element) {
    const Words x = element.input(0);
    if (folding.is_float)
      return (op.kind == Reduce::Kind::kProduct ? to_real(x, from) : in_steps(x, from)).bits();
    return from.zero_point() == 0 ? x : x - from.zero_point();
  };
  const auto write = [=](Line& line) {
    std::vector<Words> totals = line.fold(1, folding, term);
    for (Words& total : totals) {
      total = is_exact
                  ? wrap_to(total, to.type)
                  : from_real(folding.is_float ? Floats::from_bits(total) : Floats::from(total), to, factor);
    }
    line.write_one(totals, {op.kind, to.is_float()});
  };
  return make_line_kernel(context,
                          {.inputs = context.node.inputs,
                           .first_axis = op.axes.at(0),
                           .end_axis = op.axes.back() + 1,
                           .gives_one = true,
                           .may_be_cut = to.type == DataType::kF32 || (is_exact && to.type == DataType::kI32),
                           .packets = 2,
                           .write = write});
}

// The best value first, and then the first or last index that has it.
Kernel make_kernel(const KernelContext& context, const graph::ArgMax& op) {
  const graph::Tensor input = context.input(0);
  std::vector<double> indices(input.shape[op.axis]);
  std::iota(indices.begin(), indices.end(), 0);
  const graph::TensorId table = add_array(
      context, "indices",
      indices.size() <= 256 && info(input.type).bits == 8 ? DataType::kU8 : DataType::kI32, indices);
  context.graph.tensors[table].shape.resize(input.rank() - op.axis, 1);

  const Folding values{op.finds_least ? Reduce::Kind::kMin : Reduce::Kind::kMax, input.format().is_float()};
  const Folding places{op.takes_last ? Reduce::Kind::kMax : Reduce::Kind::kMin, false};
  const auto write = [=](Line& line) {
    const std::vector<Words> best =
        line.fold(1, values, [](const Line::Element& element) { return element.input(0); });
    const auto place_if_best = [&](const Line::Element& element) {
      if (!values.is_float)
        return select(is_equal(element.input(0), best[element.group]), element.input(1), places.identity());
      const Floats x = Floats::from_bits(element.input(0));
      const Words if_number =
          select(is_equal(x, Floats::from_bits(best[element.group])), element.input(1), places.identity());
      return select(is_equal(x, x), if_number, element.input(1));
    };
    line.write_one(line.fold(2, places, place_if_best), places);
  };
  return make_line_kernel(context, {.inputs = {context.node.inputs[0], table},
                                    .first_axis = op.axis,
                                    .end_axis = op.axis + 1,
                                    .gives_one = true,
                                    .packets = 6,
                                    .folds = 2,
                                    .write = write});
}

}  // namespace hexlane::kernels

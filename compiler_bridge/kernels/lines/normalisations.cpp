#include <cmath>

#include "compiler_bridge/kernels/lanes/float_functions.h"
#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/lines/lines.h"
#include "compiler_bridge/kernels/rows/row_kernel.h"

namespace hexlane::kernels {
namespace {

using graph::Format;
using Element = Line::Element;
using PerLine = std::vector<Words>;

constexpr Folding kSum{graph::Reduce::Kind::kSum, true};

Floats of(const PerLine& values, const Element& element) { return Floats::from_bits(values[element.group]); }

PerLine each(PerLine values, const std::function<Floats(Floats, size_t)>& function) {
  values[0].builder->side_by_side(
      values.size(), [&](size_t at) { values[at] = function(Floats::from_bits(values[at]), at).bits(); });
  return values;
}

// Summing distances from the first element keeps the mean of a flat line exact.
PerLine find_means(Line& line, const Format& from, double length) {
  const PerLine first =
      each(line.first_elements(), [&](Floats stored, size_t) { return in_steps(stored.bits(), from); });
  const auto distance = [&](const Element& element) {
    return (in_steps(element.input(0), from) - of(first, element)).bits();
  };
  return each(line.fold(1, kSum, distance), [&](Floats sum, size_t at) {
    return multiply_add(sum, sum.like(1 / length), Floats::from_bits(first[at]));
  });
}

// Near 1, a softmax's total has lost the digits of `rest`, the weights of all but the greatest element.
Floats log_of_total(Floats total, Floats rest) {
  const Floats series = ((rest * (1.0 / 3) - 0.5) * rest + 1) * rest;
  const Floats whole = log(total, Accuracy::kPrecise);
  return select(is_below(total, 1.01), series, whole);
}

}  // namespace

Kernel make_kernel(const KernelContext& context, const graph::Norm& op) {
  if (Kernel kernel = make_byte_norm(context, op)) return kernel;
  if (Kernel kernel = make_halfword_norm(context, op)) return kernel;
  std::vector<Format> formats;
  for (const graph::Tensor* input : context.graph.inputs_of(context.node)) formats.push_back(input->format());
  const Format to = context.output().format();
  const auto length =
      static_cast<double>(graph::around_axes(context.input(0).shape, op.first_axis, op.end_axis)[1]);
  const double epsilon =
      std::clamp(op.epsilon / std::pow(formats[0].scale(), 2), kLeastFloatVariance, 1 / kLeastFloatVariance);
  const Accuracy accuracy = op.centres || formats.size() > 2 ? Accuracy::kPrecise : accuracy_for(to.type);

  const auto write = [=](Line& line) {
    const PerLine means = op.centres ? find_means(line, formats[0], length) : PerLine();
    const Line::Term centred = Line::remembered([&](const Element& element) {
      const Floats x = in_steps(element.input(0), formats[0]);
      return (op.centres ? x - of(means, element) : x).bits();
    });
    const auto square = [&](const Element& element) {
      return apply(graph::Unary{graph::Unary::Kind::kSquare}, Floats::from_bits(centred(element)), accuracy)
          .bits();
    };
    const PerLine gains = each(line.fold(1, kSum, square), [&](Floats sum, size_t) {
      return tame_reciprocal_root(multiply_add(sum, sum.like(1 / length), sum.like(epsilon)), accuracy);
    });
    line.write_all(formats.size(), [&](const Element& element) {
      Floats y = Floats::from_bits(centred(element)) * of(gains, element);
      if (formats.size() > 1) y = y * to_real(element.input(1), formats[1]);
      if (formats.size() > 2) y = y + to_real(element.input(2), formats[2]);
      return from_real(y, to);
    });
  };
  return make_line_kernel(context, {.inputs = context.node.inputs,
                                    .first_axis = op.first_axis,
                                    .end_axis = op.end_axis,
                                    .packets = op.centres ? 14.0 : 9.0,
                                    .folds = op.centres ? 3 : 2,
                                    .write = write});
}

Kernel make_kernel(const KernelContext& context, const graph::Softmax& op) {
  if (Kernel kernel = make_byte_softmax(context, op)) return kernel;
  if (Kernel kernel = make_halfword_softmax(context, op)) return kernel;
  const Format from = context.input(0).format();
  const Format to = context.output().format();
  const Accuracy accuracy = op.takes_log ? Accuracy::kPrecise : accuracy_for(to.type);
  const double gain = op.beta * from.scale();
  const bool keeps_small_logs = op.takes_log && to.type == DataType::kF32;

  const auto write = [=](Line& line) {
    const PerLine greatest = line.fold(1, {graph::Reduce::Kind::kMax, from.is_float()},
                                       [](const Element& element) { return element.input(0); });
    const auto exponent = [&](const Element& element) {
      const Words x = element.input(0);
      // The distance between two integers may need all 32 bits.
      const DataType distance = info(from.type).bits < 32 ? DataType::kI32 : DataType::kU32;
      if (!from.is_float()) return in_steps(greatest[element.group] - x, {distance}) * -gain;
      const Floats below = Floats::from_bits(x) - of(greatest, element);
      return gain == 1 ? below : below * gain;
    };
    const Line::Term weight = [&](const Element& element) {
      return decay(exponent(element), accuracy).bits();
    };
    const Line::Term kept = op.takes_log ? weight : Line::remembered(weight);
    const Line::Term lesser_weight = [&](const Element& element) {
      const Floats below = exponent(element);
      const Floats value = decay(below, accuracy);
      return select(is_equal(below, 0), below, value).bits();
    };
    const PerLine rests = keeps_small_logs ? line.fold(1, kSum, lesser_weight) : PerLine();
    const PerLine totals = each(line.fold(1, kSum, kept), [&](Floats sum, size_t at) {
      if (keeps_small_logs) return log_of_total(sum, Floats::from_bits(rests[at]));
      return op.takes_log ? log(sum, accuracy) : tame_reciprocal(sum, accuracy) * (1 / to.scale());
    });
    line.write_all(1, [&](const Element& element) {
      if (op.takes_log) return from_real(exponent(element) - of(totals, element), to);
      return from_real(Floats::from_bits(kept(element)) * of(totals, element), to, to.scale());
    });
  };
  return make_line_kernel(context, {.inputs = context.node.inputs,
                                    .first_axis = op.axis,
                                    .end_axis = op.axis + 1,
                                    .packets = 30,
                                    .folds = keeps_small_logs ? 4 : 3,
                                    .write = write});
}

}  // namespace hexlane::kernels

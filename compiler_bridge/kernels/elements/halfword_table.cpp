// Any function of one 16-bit value, from a table of all its results. A gather reaches 64 KiB, so each half of
// the table takes one, and the value's top bit chooses between them.

#include "compiler_bridge/compose/tabulate.h"
#include "compiler_bridge/kernels/elements/arithmetic.h"
#include "compiler_bridge/kernels/elements/formula.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kHalfTableBytes = int64_t{1} << 16;
constexpr int64_t kLeastTcmForATable = 16 * kHalfTableBytes;
constexpr double kPacketsOfTwoGathers = 14;
constexpr double kPacketsForACycleOfLoad = 4;

// Nothing hides the load where DRAM bounds the run, hence the margin. Contexts and cores are left out, since
// more of them must not take a table away.
bool repays_its_load(double packets_saved, int64_t elements, const Machine& machine) {
  const double vectors = static_cast<double>(2 * elements) / static_cast<double>(machine.vector.bytes);
  const double load_cycles = static_cast<double>(2 * kHalfTableBytes) / machine.dram_bytes_per_cycle();
  return packets_saved * vectors > kPacketsForACycleOfLoad * load_cycles;
}

Blob deferred_table(const graph::Formula& formula, graph::Inputs inputs) {
  graph::Graph own;
  for (const graph::Tensor* input : inputs) own.inputs.push_back(own.add(*input));
  return Blob::deferred(2 * kHalfTableBytes,
                        [=] { return graph::tabulate(formula, own.tensors_of(own.inputs)); });
}

}  // namespace

std::optional<size_t> table_index(graph::Inputs inputs, DataType result, int bits) {
  const std::optional<size_t> variable = graph::only_variable(inputs);
  return variable && info(inputs[*variable]->type).bits == bits && info(result).bits == bits ? variable
                                                                                             : std::nullopt;
}

std::optional<LaneProgram> in_halfword_table(const Arithmetic& work) {
  const std::vector<const graph::Tensor*> inputs = work.graph.tensors_of(work.inputs);
  const std::optional<size_t> variable = table_index(inputs, work.result().type, 16);
  if (!variable || !work.optimisations.has(Optimisation::kTables) ||
      work.machine.tcm_bytes() < kLeastTcmForATable)
    return std::nullopt;
  const double saved = 2 * packets_in_words(work.formula) - kPacketsOfTwoGathers;
  if (saved < kPacketsOfTwoGathers || !repays_its_load(saved, element_count(work.shape), work.machine))
    return std::nullopt;

  LaneProgram program{{work.inputs[*variable]}, work.shape, LaneForm::kAsStored, kPacketsOfTwoGathers, 8};
  if (!work.is_only_an_estimate) program.costly_table = deferred_table(work.formula, inputs);
  program.prepare = [](KernelBuilder& builder, Address table) -> LaneFunction {
    const Scalar lower = builder.scalar(Op::kMov, {table.base}, table.offset);
    const Scalar upper = builder.scalar(Op::kMov, {table.base}, table.offset + kHalfTableBytes);
    return [=, &builder, reach = builder.constant(kHalfTableBytes)](std::span<const Vector> x) {
      const Vector offsets = builder.vector(Op::kVaddH, {x[0], x[0]});
      const Vector from_lower = builder.vector(Op::kVgatherH, {lower, reach, offsets});
      const Vector from_upper = builder.vector(Op::kVgatherH, {upper, reach, offsets});
      const Predicate is_upper = builder.predicate(Op::kVcmpGtH, {builder.invariant(0), x[0]});
      return builder.vector(Op::kVmux, {is_upper, from_upper, from_lower});
    };
  };
  return program;
}

}  // namespace hexlane::kernels

// A 256-entry table is eight look-ups of 32 entries each.

#include "compiler_bridge/kernels/elements/tables.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

namespace hexlane::kernels {

Kernel make_kernel(const KernelContext& context, const graph::Lookup& op) {
  constexpr int64_t kEntries = 256;
  const int64_t bytes = context.machine.vector.bytes;
  LaneProgram program{.inputs = context.node.inputs,
                      .shape = context.input(0).shape,
                      .form = LaneForm::kAsStored,
                      .packets = kPacketsOfAByteTable,
                      .unroll = 4,
                      .table = Bytes(kEntries)};
  for (int64_t entry = 0; entry < kEntries; ++entry)
    program.table[position_in_table(entry, bytes)] = op.table[entry];
  program.prepare = [bytes](KernelBuilder& builder, Address table) -> LaneFunction {
    std::vector<Vector> parts;
    for (int64_t at = 0; at < kEntries; at += bytes) parts.push_back(builder.load(table + at));
    return [&builder, parts, bytes](std::span<const Vector> x) {
      const Vector result = builder.vector(Op::kVlut32, {x[0], parts[0]}, 0);
      for (int64_t segment = 1; segment < kEntries / kSegmentEntries; ++segment) {
        builder.emit(Op::kVlut32Or, {result, x[0], parts[segment * kSegmentEntries / bytes]}, segment);
      }
      return result;
    };
  };
  return make_elementwise(context, std::move(program));
}

}  // namespace hexlane::kernels

// A 256-entry table is eight look-ups of 32 entries each.

#include "compiler_bridge/kernels/elements/elementwise.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kEntries = 256;
constexpr int64_t kSegmentEntries = 32;

// Where vlut32 looks for an entry: a vector's even bytes hold its first half, and its odd bytes the second.
int64_t position_of(int64_t entry, int64_t vector_bytes) {
  if (vector_bytes == kSegmentEntries) return entry;
  const int64_t within = entry % vector_bytes;
  return entry - within + within % (vector_bytes / 2) * 2 + within / (vector_bytes / 2);
}

}  // namespace

Kernel make_kernel(const KernelContext& context, const graph::Lookup& op) {
  const int64_t bytes = context.machine.vector.bytes;
  LaneProgram program{.inputs = context.node.inputs,
                      .shape = context.input(0).shape,
                      .form = LaneForm::kAsStored,
                      .packets = 8.5,
                      .unroll = 4,
                      .table = Bytes(kEntries)};
  for (int64_t entry = 0; entry < kEntries; ++entry)
    program.table[position_of(entry, bytes)] = op.table[entry];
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

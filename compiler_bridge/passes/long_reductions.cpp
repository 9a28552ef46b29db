#include "compiler_bridge/passes/long_reductions.h"

#include "compiler_bridge/kernels/lanes/limits.h"
#include "compiler_bridge/kernels/lines/pool.h"

namespace hexlane::passes {
namespace {

using namespace graph;

constexpr int64_t kMostParts = 1024;
constexpr double kPacketsOfAFurtherLayer = 100;
constexpr double kPacketsToFinish = 12;
constexpr double kSlownessOfCutRows =
    1.5;  // Their tiles are many short stretches of memory, and all wait for the last row.

// For each vector that is loaded.
constexpr double kPacketsToPool = 1.25;
constexpr double kPacketsToSumFloats = 2.25;
constexpr double kPacketsForEachWord = 2.5;  // That it widens to, in the kernel for any line.

bool selects(Reduce::Kind kind) { return kind == Reduce::Kind::kMax || kind == Reduce::Kind::kMin; }

// On the context that has the most to do.
double packets_to_reduce(Reduce::Kind kind, DataType type, const Shape& around, const Machine& machine) {
  double each = kPacketsForEachWord * sizeof(int32_t) / static_cast<double>(byte_size(type));
  if (kernels::reduces_as_pool(kind, type, around, machine))
    each = info(type).is_float && !selects(kind) ? kPacketsToSumFloats : kPacketsToPool;
  const int64_t vectors = around[0] * ceil_div(byte_size(type, around[2]), machine.vector.bytes);
  const bool cuts_rows = around[0] < std::min(vectors, machine.vector.contexts);
  return kernels::kCallPackets +
         static_cast<double>(ceil_div(vectors, machine.vector.contexts)) *
             (static_cast<double>(around[1]) * each * (cuts_rows ? kSlownessOfCutRows : 1) +
              kPacketsToFinish);
}

}  // namespace

Division division_for(Reduce::Kind kind, const Format& format, const Shape& around, const Machine& machine) {
  if (kind == Reduce::Kind::kProduct || around[2] == 1 || format.type == DataType::kU32 ||
      info(format.type).bits > 32)
    return {};
  const DataType partial = selects(kind) ? format.type : DataType::kF32;
  Division best;
  double least = packets_to_reduce(kind, format.type, around, machine);
  for (int64_t parts = 2; parts <= std::min(kMostParts, around[1] / 2); ++parts) {
    if (around[1] % parts != 0) continue;
    const double joining =
        packets_to_reduce(kind, partial, {around[0], parts, around[2]}, machine) + kPacketsOfAFurtherLayer;
    // Of equals the fewest strands win, since a piece is one stretch of memory.
    for (int64_t strands = 1; strands <= parts && joining < least; ++strands) {
      if (parts % strands != 0) continue;
      const Shape first{around[0] * parts / strands, around[1] / parts, strands * around[2]};
      const double packets = packets_to_reduce(kind, format.type, first, machine) + joining;
      if (packets >= least) continue;
      least = packets;
      best = {parts / strands, strands};
    }
  }
  return best;
}

TensorId in_parts(GraphBuilder& builder, Reduce::Kind kind, TensorId x, Division division,
                  const Format& result) {
  const Shape around = builder.shape(x);
  const Format from = builder.format(x);
  const int64_t length = around[1] / division.parts();
  x = builder.reshape(x, {around[0] * division.pieces, length, division.strands * around[2]});
  if (selects(kind)) {
    x = builder.apply(Reduce{kind, {1}}, {x}, from);
  } else if (from.is_plain() && result.is_plain()) {
    x = builder.apply(Reduce{kind, {1}}, {x}, {DataType::kI32});
  } else if (!from.is_float() && info(from.type).bits + ceil_log2(length) < 32) {
    // The stored values add up exactly, and their encoding says what the sums stand for.
    const double divisor = kind == Reduce::Kind::kMean ? static_cast<double>(length) : 1;
    x = builder.apply(Reduce{Reduce::Kind::kSum, {1}}, {builder.relabel(x, {from.type})}, {DataType::kI32});
    x = builder.relabel(x, {DataType::kI32, Encoding{from.scale() / divisor, length * from.zero_point()}});
  } else {
    x = builder.apply(Reduce{kind, {1}}, {x}, kWideFloat);
  }
  return builder.apply(Reduce{kind, {1}}, {builder.reshape(x, {around[0], division.parts(), around[2]})},
                       result);
}

std::optional<TensorId> exact_global_average(GraphBuilder& builder, Pool::Kind kind, TensorId x,
                                             const Format& result) {
  const Format from = builder.format(x);
  const int64_t count = around_axes(builder.shape(x), 1, 3)[1];
  const bool is_centred = kind == Pool::Kind::kCentredAverage;
  if (from.type == DataType::kBool || count << info(from.type).bits > kernels::kLargestRescaledSum)
    return std::nullopt;
  TensorId sum =
      builder.apply(Reduce{Reduce::Kind::kSum, {1, 2}}, {builder.relabel(x, {from.type})}, {DataType::kI32});
  if (is_centred) sum = builder.relabel(sum, {DataType::kI32, Encoding{1, count * from.zero_point()}});
  return builder.relabel(
      builder.apply(kernels::averaging(kind, count), {sum}, is_centred ? result : Format{result.type}),
      result);
}

}  // namespace hexlane::passes

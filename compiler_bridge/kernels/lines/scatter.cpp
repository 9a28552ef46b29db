// Scatters single words; lower_lanes makes other rows into a Gather by them. A tile copies its part of the
// data, and then goes through all of the indices, of which the scatter instruction drops those outside it.

#include "compiler_bridge/kernels/kernel.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"
#include "compiler_bridge/kernels/lanes/limits.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kWordBytes = 4;
constexpr int64_t kPacketsBesideAScatter = 6;

class ScatterKernel final : public TiledKernel {
 public:
  explicit ScatterKernel(const KernelContext& context)
      : machine_(context.machine),
        lanes_(machine_.vector.bytes / kWordBytes),
        updates_(context.input(kIndices).shape[1]) {
    const Shape shape = context.output().shape;
    axes = {{Axis::Family::kRows, shape[0]}, {Axis::Family::kRows, shape[1], lanes_}};
    const Dimension batch{shape[0], {{kBatch}}};
    const Dimension place{shape[1], {{kPlace}}};
    const Dimension all{updates_, {}, updates_};
    operands = {{context.node.inputs[kData], {batch, place}},
                {context.node.inputs[kIndices], {batch, all}},
                {context.node.inputs[kUpdates], {batch, all}},
                {context.node.output(), {batch, place}}};
    for (Operand& operand : operands) operand.element_bytes = kWordBytes;
  }

  std::optional<double> cycles(const Shape& size) const override {
    const auto& vector = machine_.vector;
    const int64_t packets = 2 * (kCallPackets + ceil_div(size[kPlace], lanes_));
    const int64_t each = vector.gather_cycles + kPacketsBesideAScatter * vector.issue_interval;
    return static_cast<double>(size[kBatch] *
                               (packets * vector.issue_interval + ceil_div(updates_, lanes_) * each));
  }

  // The packer does not order accesses to memory, so whatever must follow the copy is another call.
  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const int64_t places = tile.size[kPlace];
    for (int64_t batch = 0; batch < tile.size[kBatch]; ++batch) {
      const auto row = [&](size_t operand) {
        return placed[operand].address + batch * placed[operand].strides[0];
      };
      code.call({kCopy, places}, [&](KernelBuilder& builder) { copy(builder, places); },
                {row(kData), row(kResult)});
      const auto update_from = [&](int64_t first, int64_t vectors, int64_t lanes) {
        if (vectors * lanes == 0) return;
        code.call({kUpdate, places, vectors, lanes},
                  [&](KernelBuilder& builder) { update(builder, places, vectors, lanes); },
                  {row(kIndices) + first * kWordBytes, row(kUpdates) + first * kWordBytes, row(kResult),
                   tile.start[kPlace]});
      };
      update_from(0, updates_ / lanes_, lanes_);
      update_from(updates_ - updates_ % lanes_, 1, updates_ % lanes_);
    }
  }

 private:
  enum : uint8_t { kData, kIndices, kUpdates, kResult };
  enum : uint8_t { kBatch, kPlace };
  enum : uint8_t { kCopy, kUpdate };

  static Address argument(int index) { return KernelBuilder::argument(index, false); }

  void copy(KernelBuilder& builder, int64_t places) const {
    const int64_t bytes = machine_.vector.bytes;
    builder.repeat(places / lanes_, 2, {{argument(0), bytes}, {argument(1), bytes}},
                   [&](std::span<const Address> at) { builder.store(at[1], builder.load(at[0])); });
    const int64_t done = places / lanes_ * bytes;
    if (const int64_t rest = places % lanes_ * kWordBytes; rest > 0)
      builder.store(argument(1) + done, builder.load(argument(0) + done, rest), rest);
  }

  void update(KernelBuilder& builder, int64_t places, int64_t vectors, int64_t lanes) const {
    const int64_t bytes = lanes * kWordBytes;
    const Words first{&builder, builder.vector(Op::kVsplatW, {argument(3).base})};
    const Scalar result_bytes = builder.constant(places * kWordBytes);
    builder.repeat(
        vectors, 1, {{argument(0), bytes}, {argument(1), bytes}}, [&](std::span<const Address> at) {
          const Words place = Words{&builder, builder.load(at[0], bytes)} - first;
          Words offsets = clamp(place, -1, places) * kWordBytes;
          if (lanes < lanes_)
            offsets = select(builder.predicate(Op::kQset, {builder.constant(bytes)}), offsets, -1);
          builder.emit(Op::kVscatterW,
                       {argument(2).base, result_bytes, offsets.lanes, builder.load(at[1], bytes)});
        });
  }

  const Machine& machine_;
  int64_t lanes_;
  int64_t updates_;
};

}  // namespace

Kernel make_kernel(const KernelContext& context, const graph::Scatter&) {
  return std::make_unique<ScatterKernel>(context);
}

}  // namespace hexlane::kernels

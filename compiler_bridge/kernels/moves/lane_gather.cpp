// Short rows of a table that fits TCM are gathered by the vector lanes. A row is a few parts of 1, 2 or 4
// bytes, and each word lane fetches one part.

#include <numeric>

#include "compiler_bridge/kernels/moves/move_kernels.h"

namespace hexlane::kernels {
namespace {

constexpr int64_t kWordBytes = 4;
constexpr int64_t kGathersInFlight = 8;
constexpr int64_t kPacketsBesideAGather = 6;

class LaneGather final : public TiledKernel {
 public:
  LaneGather(const KernelContext& context, const Picks& picks)
      : machine_(context.machine),
        picks_(picks),
        lanes_(machine_.vector.bytes / kWordBytes),
        index_bytes_(byte_size(picks.index_type)),
        part_bytes_(std::gcd(picks.row_bytes, kWordBytes)),
        parts_(picks.row_bytes / part_bytes_) {
    axes = {{Axis::Family::kRows, picks.outer}, {Axis::Family::kRows, picks.count, lanes_}};
    const Dimension outer{picks.outer, {{kOuter}}};
    const Dimension pick{picks.count, {{kPick}}};
    const int64_t map_bytes = 2 * parts_ * machine_.vector.bytes;
    operands = {{context.node.inputs[0], {outer, {table_bytes(), {}, table_bytes()}}},
                {context.node.inputs[1], {pick, {index_bytes_, {}, index_bytes_}}},
                {0, {{map_bytes, {}, map_bytes}}},
                {context.node.output(), {outer, pick, {picks.row_bytes, {}, picks.row_bytes}}}};
  }

  // For each vector of parts that a vector of indices gives: where each lane's index is, and where its part.
  void add_lane_maps(const KernelContext& context) {
    Bytes maps;
    for (int64_t first = 0; first < parts_ * lanes_; first += lanes_) {
      for (int64_t at = first; at < first + lanes_; ++at)
        append_as(maps, static_cast<int32_t>(at / parts_ * index_bytes_));
      for (int64_t at = first; at < first + lanes_; ++at)
        append_as(maps, static_cast<int32_t>(at % parts_ * part_bytes_));
    }
    operands[kLaneMaps].tensor = context.add_constant("lanes", std::move(maps));
  }

  std::optional<double> cycles(const Shape& size) const override {
    const auto& vector = machine_.vector;
    const int64_t each =
        (gathers_indices() ? 2 : 1) * (vector.gather_cycles + vector.gather_latency / kGathersInFlight) +
        kPacketsBesideAGather * vector.issue_interval;
    return static_cast<double>(size[kOuter] *
                               (ceil_div(size[kPick] * parts_, lanes_) * each + 2 * vector.gather_latency));
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const int64_t count = tile.size[kPick];
    for (int64_t outer = 0; outer < tile.size[kOuter]; ++outer) {
      code.call({count}, [&](KernelBuilder& builder) { build(builder, count); },
                {placed[kTable].address + outer * placed[kTable].strides[0], placed[kIndices].address,
                 placed[kLaneMaps].address, placed[kResult].address + outer * placed[kResult].strides[0]});
    }
  }

 private:
  enum : uint8_t { kTable, kIndices, kLaneMaps, kResult };
  enum : uint8_t { kOuter, kPick };

  struct Constants {
    Vector rows;
    Vector row_bytes;
    Vector outside;    // An offset that no table has.
    Vector last_word;  // The offset of the table's last four bytes.
    Scalar table_bytes;
    Scalar sign_bit;
    Scalar log_of_eight;
  };

  struct Fetch {
    Vector words;
    Vector shift;  // In bits, for parts narrower than a word.
  };

  int64_t table_bytes() const { return picks_.rows * picks_.row_bytes; }
  bool gathers_indices() const { return parts_ > 1 || index_bytes_ != kWordBytes; }

  static Address lane_map(const KernelBuilder& builder, int64_t number) {
    return KernelBuilder::argument(kLaneMaps, true) + number * builder.vector_bytes();
  }

  Vector load_indices(KernelBuilder& builder, Address list, int64_t count, int64_t vector) const {
    if (!gathers_indices()) return builder.load(list, count * kWordBytes);
    return builder.vector(
        Op::kVgatherW, {builder.scalar(Op::kMov, {list.base}, list.offset),
                        builder.constant(count * index_bytes_), builder.load(lane_map(builder, 2 * vector))});
  }

  Vector fetch_words(KernelBuilder& builder, const Constants& constants, Predicate valid,
                     Vector offsets) const {
    const Address table = KernelBuilder::argument(kTable, false);
    if (table_bytes() >= kWordBytes) {
      return builder.vector(Op::kVgatherW, {table.base, constants.table_bytes,
                                            builder.vector(Op::kVmux, {valid, offsets, constants.outside})});
    }
    const Scalar all = builder.scalar(Op::kVextract, {builder.load(table, table_bytes()), Ref{}});
    return builder.vector(Op::kVmux,
                          {valid, builder.vector(Op::kVsplatW, {all}), builder.splat(Op::kVsplatW, 0)});
  }

  Fetch start_fetch(KernelBuilder& builder, const Constants& constants, Vector index, int64_t vector) const {
    if (picks_.index_type != DataType::kU32) {
      const Vector negative = builder.vector(Op::kVasrW, {index, constants.sign_bit});
      index = builder.vector(Op::kVaddW, {index, builder.vector(Op::kVand, {negative, constants.rows})});
    }
    const Predicate valid = builder.predicate(Op::kVcmpGtUw, {constants.rows, index});
    Vector offsets =
        picks_.row_bytes > 1 ? builder.vector(Op::kVmpyieW, {index, constants.row_bytes}) : index;
    if (parts_ > 1)
      offsets = builder.vector(Op::kVaddW, {offsets, builder.load(lane_map(builder, 2 * vector + 1))});
    if (part_bytes_ == kWordBytes) return {fetch_words(builder, constants, valid, offsets)};

    // A word must lie within the table, so its last parts are shifted down from its last word.
    const Vector within = builder.vector(Op::kVminW, {offsets, constants.last_word});
    const Vector shift =
        builder.vector(Op::kVaslW, {builder.vector(Op::kVsubW, {offsets, within}), constants.log_of_eight});
    return {fetch_words(builder, constants, valid, within), shift};
  }

  // Gives the parts packed at the start of a vector.
  Vector finish_fetch(KernelBuilder& builder, const Fetch& fetch) const {
    if (part_bytes_ == kWordBytes) return fetch.words;
    const Vector words = builder.vector(Op::kVasrvW, {fetch.words, fetch.shift});
    const Vector halves = builder.vector(Op::kVpackeH, {words, words});
    return part_bytes_ == 2 ? halves : builder.vector(Op::kVpackeB, {halves, halves});
  }

  // Each stage is done for every vector before the next, so that gathers hide each other's latency.
  void pick(KernelBuilder& builder, const Constants& constants, Address list, Address result,
            int64_t count) const {
    const int64_t vectors = ceil_div(count * parts_, lanes_);
    std::vector<Vector> indices(vectors);
    std::vector<Fetch> fetches(vectors);
    for (int64_t at = 0; at < vectors; ++at) {
      const int64_t first = at / parts_ * lanes_;
      indices[at] =
          load_indices(builder, list + first * index_bytes_, std::min(lanes_, count - first), at % parts_);
    }
    for (int64_t at = 0; at < vectors; ++at)
      fetches[at] = start_fetch(builder, constants, indices[at], at % parts_);
    for (int64_t at = 0; at < vectors; ++at) {
      builder.store(result + at * lanes_ * part_bytes_, finish_fetch(builder, fetches[at]),
                    std::min(lanes_, count * parts_ - at * lanes_) * part_bytes_);
    }
  }

  void build(KernelBuilder& builder, int64_t count) const {
    const Constants constants{builder.splat(Op::kVsplatW, picks_.rows),
                              builder.splat(Op::kVsplatW, picks_.row_bytes),
                              builder.splat(Op::kVsplatW, -1),
                              builder.splat(Op::kVsplatW, std::max<int64_t>(0, table_bytes() - kWordBytes)),
                              builder.constant(table_bytes()),
                              builder.constant(31),
                              builder.constant(3)};
    const Address list = KernelBuilder::argument(kIndices, false);
    const Address result = KernelBuilder::argument(kResult, false);
    const int64_t batch = kGathersInFlight / parts_ * lanes_;
    builder.repeat(count / batch, 1, {{list, batch * index_bytes_}, {result, batch * picks_.row_bytes}},
                   [&](std::span<const Address> at) { pick(builder, constants, at[0], at[1], batch); });
    const int64_t done = count - count % batch;
    pick(builder, constants, list + done * index_bytes_, result + done * picks_.row_bytes, count - done);
  }

  const Machine& machine_;
  Picks picks_;
  int64_t lanes_;
  int64_t index_bytes_;
  int64_t part_bytes_;
  int64_t parts_;
};

}  // namespace

std::optional<Offer> offer_lane_gather(const KernelContext& context, const Picks& picks) {
  const Machine& machine = context.machine;
  if (picks.row_bytes / std::gcd(picks.row_bytes, kWordBytes) > kGathersInFlight) return std::nullopt;
  const LaneGather trial(context, picks);
  if (least_footprint(trial, machine) > room_for_a_move(machine)) return std::nullopt;
  const double cycles = context.costs.of(trial).work_cycles() +
                        cost::move_cycles(spanned_bytes(trial), machine.dma.burst_bytes, machine);
  return Offer{cycles, [context, trial] {
                 auto kernel = std::make_unique<LaneGather>(trial);
                 kernel->add_lane_maps(context);
                 return kernel;
               }};
}

}  // namespace hexlane::kernels

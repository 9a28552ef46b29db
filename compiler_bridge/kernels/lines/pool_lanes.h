#pragma once

#include "compiler_bridge/kernels/lanes/folding.h"
#include "compiler_bridge/kernels/lanes/lane_access.h"

namespace hexlane::kernels {

// The arithmetic of a pool on one chunk of consecutive elements, in the narrowest lanes that are exact.
class PoolLanes {
 public:
  // The maxima or the sums of a chunk. Two planes hold its even elements and its odd ones.
  using Planes = std::vector<Vector>;

  // Of one window.
  struct Count {
    int64_t terms;
    int64_t divisor;
  };

  // Keeps only some of a result's bytes, which `to_front` brings together.
  struct Packing {
    std::function<Vector(Vector)> to_front;
    int64_t bytes;
  };

  PoolLanes(graph::Pool::Kind kind, const graph::Format& from, const graph::Format& to, int64_t most_terms,
            int64_t vector_bytes);

  int64_t chunk() const { return layout_.chunk; }
  int64_t planes() const { return form_ == Form::kNarrow ? 1 : (can_shift() ? 2 : layout_.parts()); }
  int64_t input_bytes() const { return byte_size(from_.type); }
  int64_t output_bytes() const { return byte_size(to_.type); }
  bool can_shift() const { return form_ < Form::kBytesInWords; }
  bool can_pack() const { return chunk() * output_bytes() == bytes_ && input_bytes() == output_bytes(); }

  // Roughly.
  double packets_to_fold() const;
  double packets_to_store(int64_t elements, int64_t terms) const;

  Planes identity(KernelBuilder& builder, int64_t elements) const;
  Planes fold(KernelBuilder& builder, std::span<const Address> taps, int64_t elements) const;
  Vector combine(KernelBuilder& builder, Vector a, Vector b) const;
  Planes combine(KernelBuilder& builder, Planes a, const Planes& b) const;

  // The chunk that starts so many elements into `first`, and goes on in `second`.
  Planes shifted(KernelBuilder& builder, const Planes& first, const Planes& second, int64_t elements) const;

  void store(KernelBuilder& builder, Address to, Planes totals, int64_t elements, Count count,
             const std::optional<Packing>& packing) const;

 private:
  enum class Form : uint8_t {
    kNarrow,  // Maxima, as they are stored.
    kBytesInHalves,
    kHalvesInWords,
    kHalvesInFloats,
    kBytesInWords,  // By way of halfwords, a few at a time.
    kAnyInWords
  };

  bool is_signed() const { return info(from_.type).min < 0; }
  bool is_exact_average() const { return graph::Pool{kind_}.is_exact_average(); }
  WordLayout layout_for(int64_t elements) const;
  Planes widened_sum(KernelBuilder& builder, std::span<const Address> taps, int64_t elements) const;
  Planes fold_one(KernelBuilder& builder, Address tap, int64_t elements) const;
  Parts to_words(KernelBuilder& builder, Planes pair, const WordLayout& layout) const;
  int64_t zero_of_sum(int64_t terms) const;
  std::optional<int64_t> halfword_reciprocal(Count count) const;
  Vector average_halves(KernelBuilder& builder, Planes sums, int64_t terms, int64_t reciprocal) const;
  Words finish(Words total, Count count) const;

  graph::Pool::Kind kind_;
  graph::Format from_;
  graph::Format to_;
  int64_t bytes_;
  Folding folding_;
  Form form_ = Form::kAnyInWords;
  WordLayout layout_;
};

}  // namespace hexlane::kernels

#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>

#include "compiler_bridge/kernels/builder/operation.h"
#include "isa/machine/machine.h"
#include "isa/support/interval.h"

namespace hexlane::kernels {

struct Scalar : Ref {};
struct Vector : Ref {};
struct Predicate : Ref {};
struct Pair : Ref {
  Vector low() const { return {{value, 0}}; }
  Vector high() const { return {{value, 1}}; }
};

struct Address {
  Scalar base;
  int64_t offset;
  bool base_is_aligned;  // To a vector.

  Address operator+(int64_t bytes) const { return {base, offset + bytes, base_is_aligned}; }
};

// Writes a subroutine for a vector context in virtual registers, in plain program order. KernelWriter packs
// it into packets and gives it real registers. Values made before a loop stay in registers through it.
class KernelBuilder {
 public:
  using Operands = std::initializer_list<Ref>;
  using Body = std::function<void(std::span<const Address>)>;

  struct Walk {
    Address start;
    int64_t step;
  };

  int64_t vector_bytes() const { return machine_.vector.bytes; }
  static Address argument(int index, bool is_aligned) {
    return {{{-1, kFirstArgument + index}}, 0, is_aligned};
  }

  // An instruction with a new register as its result.
  Scalar scalar(Op op, Operands inputs, int64_t immediate = 0) {
    return {define(OperandKind::kScalar, op, inputs, immediate)};
  }
  Vector vector(Op op, Operands inputs, int64_t immediate = 0) {
    return {define(OperandKind::kVector, op, inputs, immediate)};
  }
  Pair pair(Op op, Operands inputs) { return {define(OperandKind::kPair, op, inputs, 0)}; }
  Predicate predicate(Op op, Operands inputs) { return {define(OperandKind::kPredicate, op, inputs, 0)}; }

  // The same instruction twice, once into each half of a new pair.
  Pair pair_of(Op op, std::array<Ref, 2> for_low, std::array<Ref, 2> for_high) {
    const Pair both{{static_cast<int>(kinds_.size())}};
    kinds_.push_back(OperandKind::kPair);
    emit(op, {both.low(), for_low[0], for_low[1]});
    emit(op, {both.high(), for_high[0], for_high[1]});
    return both;
  }

  // An instruction with all of its operands given, as for one that accumulates.
  void emit(Op op, Operands operands, int64_t immediate = 0);

  Scalar constant(int64_t value) { return scalar(Op::kMov, {Ref{}}, static_cast<int32_t>(value)); }
  Vector splat(Op op, int64_t value) { return vector(op, {value == 0 ? Ref{} : constant(value)}); }

  // A word in every lane, which is made once before all loops if there is a register to spare.
  Vector invariant(int32_t word);

  // For a value that is carried round a loop. `value` must not be used again.
  void assign(Vector variable, Vector value);

  // Calls `write` with each number below `count`, for independent code without loops, and weaves the results
  // together, so that one's latencies are filled with another's work.
  void side_by_side(size_t count, const std::function<void(size_t)>& write);

  // These pick the cheapest form for the alignment and the number of bytes; 0 means a whole vector.
  Vector load(Address from, int64_t bytes = 0);
  void store(Address to, Vector value, int64_t bytes = 0);

  // No access moves across this, so a load after it may depend on a store before it.
  void order_accesses() { blocks_.emplace_back(); }

  // Runs `body` `count` times, with each walk's address a step further each time. Loops nest two deep.
  // Accesses may change places, so a load must not depend on a store of the same subroutine.
  void repeat(int64_t count, int64_t unroll, const std::vector<Walk>& walks, const Body& body);

  // A step for each whole chunk of `length`, and one for the rest. `body` is told how long its own is.
  void repeat_in_chunks(int64_t length, int64_t chunk, int64_t unroll, std::vector<Walk> walks,
                        const std::function<void(std::span<const Address>, int64_t)>& body);

 private:
  friend class KernelWriter;

  struct Favours {
    size_t invariants;
    size_t strands;             // Woven together.
    size_t least_window;        // Of the packer.
    bool shares_values = true;  // Otherwise a constant is made anew for each use.
  };

  KernelBuilder(const Machine& machine, Favours favours) : machine_(machine), favours_(favours), blocks_(1) {}

  std::optional<std::vector<Packet>> finish();
  Ref define(OperandKind kind, Op op, Operands inputs, int64_t immediate);
  bool is_whole(int64_t bytes) const { return bytes == 0 || bytes == vector_bytes(); }
  bool is_aligned(Address address) const {
    return address.base_is_aligned && address.offset % vector_bytes() == 0;
  }
  void loop(int64_t trips, int64_t unroll, const std::vector<Walk>& walks, const Body& body);

  const Machine& machine_;
  Favours favours_;
  std::vector<OperandKind> kinds_;
  std::vector<Operation> prologue_;
  std::map<int32_t, Vector> hoisted_;
  std::optional<std::map<int32_t, Vector>> shared_;  // The invariants of the strands being woven.
  std::vector<Block> blocks_;
  bool orders_a_trip_ = false;   // Of an innermost loop.
  std::vector<Interval> loops_;  // In blocks, inner ones first.
};

}  // namespace hexlane::kernels

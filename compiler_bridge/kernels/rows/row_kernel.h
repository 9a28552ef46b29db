#pragma once

#include "compiler_bridge/kernels/kernel.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

// Kernels that pass along the last axis in lanes as narrow as the elements, which are as wide in the result
// as in the input. Rows are taken a group at a time: they share one tree that combines their lanes, and
// whatever is worked out once for a row is worked out for the whole group in one vector.
namespace hexlane::kernels {

// Word i belongs to row i of a group.
using RowWords = Words;

// As much of a row as one vector holds.
struct RowPiece {
  // What the last piece of a row needs, unless it is whole.
  struct Tail {
    Scalar bytes;
    Predicate inside;
    std::array<Predicate, 2> inside_when_widened;  // For the even and the odd halfwords, as words.
  };

  KernelBuilder& builder;
  Address input;
  Address output;
  Address table;  // The piece's own part of the program's table.
  bool is_first;
  const Tail* tail;

  // Lanes past the end of the row are loaded as zeros, and are not stored.
  Vector load(Address from) const;
  void store(Vector value) const;

  // These put `elsewhere` in the lanes past the end of the row.
  Vector masked(Vector lanes, int32_t elsewhere) const;
  Floats masked_half(size_t half, Floats lanes) const;  // With zeros.

  // Starts `total` with the first piece's term, and combines the others' with it.
  void accumulate(Vector& total, Op op, Vector term) const;

  // The same for a product, which has one instruction to start a sum and one to add to it.
  void accumulate_product(Vector& total, Op starts, Op adds, Vector a, Vector b) const;
};

struct Row {
  std::vector<Words> given;  // This row's word of each vector that the pass was given, in every lane.
  std::function<void(const std::function<void(const RowPiece&)>&)> for_each_piece;
};

class RowGroup {
 public:
  virtual ~RowGroup() = default;

  // Combines all the lanes, each of `lane_bytes`, of the vector that `pass` gives for each row. The result is
  // repeated to fill the row's word.
  virtual RowWords fold(Op op, int64_t lane_bytes, const std::vector<RowWords>& given,
                        const std::function<Vector(const Row&)>& pass) = 0;
  virtual void for_each_row(const std::vector<RowWords>& given,
                            const std::function<void(const Row&)>& pass) = 0;
};

struct RowProgram {
  using Passes = std::function<void(RowGroup&)>;

  int64_t length = 0;
  double packets = 0;  // For each piece, roughly.
  Bytes table;
  int64_t table_step = 0;  // From each piece's part of it to the next's.

  // Called before all loops, so that what it loads or makes stays in registers.
  std::function<Passes(KernelBuilder&, Address table)> prepare;
};

Kernel make_row_kernel(const KernelContext& context, RowProgram program);

// A kernel that reads whole rows and a table, and may write its own rows over them.
class WholeRowKernel : public VectorKernel {
 public:
  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const final;

 protected:
  using VectorKernel::VectorKernel;
  void set_operands(const KernelContext& context, int64_t length, int64_t rows_in_group, Bytes table);

  // The walks go from row to row.
  virtual void build(KernelBuilder& builder, int64_t rows, KernelBuilder::Walk input, Address table,
                     KernelBuilder::Walk output) const = 0;
};

// Each gives nothing where only the general kernel will do.
Kernel make_byte_norm(const KernelContext& context, const graph::Norm& op);
Kernel make_byte_softmax(const KernelContext& context, const graph::Softmax& op);
Kernel make_halfword_softmax(const KernelContext& context, const graph::Softmax& op);
Kernel make_halfword_norm(const KernelContext& context, const graph::Norm& op);

}  // namespace hexlane::kernels

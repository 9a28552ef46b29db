#pragma once

#include <cmath>
#include <memory>
#include <set>

#include "compiler_bridge/kernels/elements/elementwise.h"
#include "compiler_bridge/kernels/fixed/fixed_sum.h"

namespace hexlane::kernels {

// Code from stored values to one more, with a single rounding at its end.
class FixedStage {
 public:
  virtual ~FixedStage() = default;

  virtual double packets() const = 0;

  // How many vectors append_constants() adds for the vector of elements from `first`.
  virtual int64_t constant_vectors() const = 0;
  virtual void append_constants(Bytes& table, int64_t first, int64_t vector_bytes) const = 0;

  // The function takes the stored values, which have these types.
  virtual LaneFunction prepare(KernelBuilder& builder, Address table,
                               const std::vector<DataType>& types) const = 0;
};

using SharedStage = std::shared_ptr<const FixedStage>;

// `steps` is in steps of the result. Each gives null for what it cannot do precisely enough. Made-up scales
// leave room for that, and the code for them is `steady`: it leaves out nothing that only their values make
// needless.

// Whether other scales could put a bound within the type. A ReLU's is at its end for all of them.
inline bool may_bind(double bound, int64_t end_of_type) {
  return std::isfinite(bound) && bound != static_cast<double>(end_of_type);
}

// A weighted sum of bytes, perhaps clamped, in 32-bit sums.
SharedStage make_byte_line(const FixedSum& steps, DataType result, const std::vector<DataType>& types,
                           bool is_steady);

// Any sum of 16-bit values. The like for bytes, in 16-bit lanes, would round wrongly too often.
// A steady one keeps its constants apart from the loop's others, which are in `taken`.
SharedStage make_word_stage(const FixedSum& steps, DataType result, bool is_steady, std::set<int32_t>& taken);

}  // namespace hexlane::kernels

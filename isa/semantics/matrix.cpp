#include "isa/semantics/matrix.h"

#include <algorithm>

#include "isa/semantics/matrix_output.h"
#include "isa/semantics/matrix_product.h"

namespace hexlane {

int64_t rescale(int64_t accumulator, const ColumnRecord& column, Rounding rounding) {
  using Int128 = __int128;
  constexpr Int128 kHalfOfQ31 = Int128{1} << 30;
  const int64_t value = wrap48(wrap48(accumulator) + wrap48(column.bias));
  const int shift = column.shift & 63;
  Int128 sum = Int128{value} * column.multiplier + column.addend();
  if (shift > 31 && rounding == Rounding::kDouble) {
    sum += value >= 0 ? kHalfOfQ31 : -kHalfOfQ31;
  } else if (shift > 31 && rounding == Rounding::kTflite) {
    // Half up to Q31, then half away from zero: a negative first result loses one before the second.
    const bool negative = sum - (Int128{1} << (shift - 1)) + kHalfOfQ31 < 0;
    sum += negative ? -kHalfOfQ31 : kHalfOfQ31;
  }
  constexpr Int128 kLimit = Int128{1} << 61;
  return static_cast<int64_t>(std::clamp(sum >> shift, -kLimit, kLimit));
}

void Accumulators::multiply(const MatrixRegisters& registers, const uint8_t* tcm, int64_t a, int64_t b) {
  const int64_t count = registers.all_rows() * registers.columns;
  if (registers.is_float()) {
    floats_.resize(count);
    multiply_floats(registers, tcm, a, b, floats_.data());
  } else {
    integers_.resize(count);
    multiply_integers(registers, tcm, a, b, integers_.data());
  }
}

void Accumulators::store(const MatrixRegisters& registers, uint8_t* tcm, int64_t out, int64_t column_table) {
  drain(registers, tcm + column_table, tcm + out);
}

void Accumulators::store_raw(const MatrixRegisters& registers, uint8_t* tcm, int64_t out) {
  MatrixRegisters plain = registers;
  plain.out_zero = 0;
  plain.out_min = MatrixRegisters{}.out_min;
  plain.out_max = MatrixRegisters{}.out_max;
  drain(plain, nullptr, tcm + out);
}

void Accumulators::drain(const MatrixRegisters& registers, const uint8_t* table, uint8_t* out) {
  if (floats_.empty() && !info(registers.out()).is_float) {
    drain_integers(registers, integers_, table, out);
  } else {
    std::ranges::transform(integers_, std::back_inserter(floats_),
                           [](int64_t sum) { return static_cast<float>(wrap48(sum)); });
    drain_floats(registers, floats_, table, out);
  }
  integers_.clear();
  floats_.clear();
}

}  // namespace hexlane

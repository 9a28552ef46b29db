#pragma once

#include <cstdint>
#include <vector>

#include "isa/semantics/matrix_registers.h"

namespace hexlane {

enum class Rounding : uint8_t { kSingle, kDouble, kTflite };

// One entry of the table that mx.store reads to turn integer accumulators into integers.
struct ColumnRecord {
  int64_t bias = 0;  // 48 bits.
  int32_t multiplier = 0;
  uint8_t shift = 0;         // 0 to 63.
  uint8_t offset_shift = 0;  // 0 to 31.
  int16_t offset = 0;        // In 256ths of an output step, for a bias too fine or too great for `bias`.

  // What is added to the product before the shift, in single rounding.
  __int128 addend() const { return ((__int128{offset} << (offset_shift & 31)) + 128) << (shift & 63) >> 8; }
};
static_assert(sizeof(ColumnRecord) == kColumnRecordBytes);

// The same, if the accumulators or the result are floats.
struct FloatColumnRecord {
  float bias = 0;
  uint32_t unused_low = 0;
  float scale = 1;
  uint32_t unused_high = 0;
};
static_assert(sizeof(FloatColumnRecord) == kColumnRecordBytes);

constexpr int64_t wrap48(int64_t value) { return (value << 16) >> 16; }

// (accumulator + bias) * multiplier / 2^shift + offset * 2^offset_shift / 256, rounded, and saturated to
// 62 bits.
int64_t rescale(int64_t accumulator, const ColumnRecord& column, Rounding rounding);

// The matrix unit's accumulators and what its instructions do to them, free of time. Addresses are
// offsets into `tcm`, and the caller has checked them and the registers.
class Accumulators {
 public:
  void multiply(const MatrixRegisters& registers, const uint8_t* tcm, int64_t a, int64_t b);
  void store(const MatrixRegisters& registers, uint8_t* tcm, int64_t out, int64_t column_table);
  void store_raw(const MatrixRegisters& registers, uint8_t* tcm, int64_t out);

  // Row-major; both are empty while the accumulators are clear.
  const std::vector<int64_t>& integers() const { return integers_; }
  const std::vector<float>& floats() const { return floats_; }

 private:
  void drain(const MatrixRegisters& registers, const uint8_t* table, uint8_t* out);

  std::vector<int64_t> integers_;  // Wrapped to 48 bits when they are read.
  std::vector<float> floats_;
};

}  // namespace hexlane

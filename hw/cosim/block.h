#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string>

#include "hw/rtl_options.h"
#include "isa/machine/machine.h"

namespace hexlane::cosim {

// A port of a Verilated block. Its bits are in little-endian bytes, whatever its width.
class Wire {
 public:
  Wire(uint8_t* data, int64_t bits) : data_(data), bits_(bits) {}

  // Of up to 64 bits.
  uint64_t get() const { return field(0, bits_); }
  void set(uint64_t value) const { set_field(0, bits_, value); }
  bool is_set() const { return (data_[0] & 1) != 0; }

  bool bit(int64_t index) const { return ((data_[index >> 3] >> (index & 7)) & 1) != 0; }
  void set_bit(int64_t index, bool value) const {
    data_[index >> 3] = (data_[index >> 3] & ~(1 << (index & 7))) | (value ? 1 << (index & 7) : 0);
  }

  uint64_t field(int64_t first, int64_t width) const {
    uint64_t value = 0;
    const int64_t whole = first % 8 == 0 ? width & -8 : 0;
    std::memcpy(&value, data_ + first / 8, whole / 8);
    for (int64_t at = whole; at < width; ++at) value |= static_cast<uint64_t>(bit(first + at)) << at;
    return value;
  }
  void set_field(int64_t first, int64_t width, uint64_t value) const {
    const int64_t whole = first % 8 == 0 ? width & -8 : 0;
    std::memcpy(data_ + first / 8, &value, whole / 8);
    for (int64_t at = whole; at < width; ++at) set_bit(first + at, ((value >> at) & 1) != 0);
  }

  std::span<uint8_t> bytes(int64_t first, int64_t count) const {
    return {data_ + first, static_cast<size_t>(count)};
  }

 private:
  uint8_t* data_;
  int64_t bits_;
};

// One instance of a block's top module. It drives `clk_i` and `rst_ni` itself, and starts out of reset with
// all its other inputs low.
class Block {
 public:
  virtual ~Block() = default;

  // These refuse a port that is missing, or has another direction or width.
  virtual Wire input(const std::string& name, int64_t bits) = 0;
  virtual Wire output(const std::string& name, int64_t bits) = 0;

  // Brings the outputs up to date with the inputs.
  virtual void settle() = 0;

  // A rising edge, which takes the inputs as they are, and leaves the outputs settled.
  virtual void tick() = 0;
};

// The Verilated blocks of one run. It builds those that it has not got, and must outlive them.
class Bench {
 public:
  virtual ~Bench() = default;

  static std::unique_ptr<Bench> open(const Machine& machine, const RtlOptions& options);

  // `instance` names it in the waves. All are made before the first cycle.
  virtual std::unique_ptr<Block> make(RtlBlock block, const std::string& instance) = 0;

  // For the waves: once every block has settled in this cycle, and before any has ticked.
  virtual void record(Cycle cycle) = 0;

  // Writes the waves and the coverage, after a failure too.
  virtual void close() = 0;
};

}  // namespace hexlane::cosim

#pragma once

#include "isa/instruction.h"
#include "isa/machine/machine.h"
#include "isa/untimed/memory.h"

namespace hexlane::untimed {

// A vector instruction with the values of the scalar registers that it reads, in order.
struct VectorOperation {
  Instruction instruction;
  std::array<int64_t, 2> scalars{};
};

class VectorUnit {
 public:
  // Registers are numbered as vector_slot() does. After them comes the last result of vextract.
  static constexpr int kExtracted = kVectorRegisters + kPredicateRegisters;

  VectorUnit(const Machine& machine, Memory& memory)
      : memory_(memory), bytes_(machine.vector.bytes), file_(kExtracted * bytes_) {}

  // In these three, a predicate has a bit for each byte of a vector.
  int64_t register_bytes(int number) const;
  Bytes get(int number) const;
  void set(int number, const uint8_t* value);

  // For a vector or a predicate, in the form that isa/semantics works on.
  std::span<uint8_t> slot(int number) { return std::span(file_).subspan(number * bytes_, bytes_); }

  void execute(std::span<const VectorOperation> packet);

 private:
  struct Operands {
    uint8_t* d = nullptr;
    std::array<const uint8_t*, 3> inputs{};
  };

  Interval locate(const VectorOperation& operation) const;
  Operands operands_of(const Instruction& instruction, const Bytes& before);
  void load(const OpInfo& op, const Operands& operands, Interval range);
  void store(const OpInfo& op, const Operands& operands, Interval range);

  Memory& memory_;
  int64_t bytes_;
  Bytes file_;
  int64_t extracted_ = 0;
};

}  // namespace hexlane::untimed

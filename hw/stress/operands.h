#pragma once

#include <map>

#include "hw/stress/workspace.h"

namespace hexlane::stress {

// Draws the operands of a thread's instructions, from what the instruction table says of them.
class Operands {
 public:
  Operands(Workspace& space, bool has_vectors);

  // Gives every register that will be drawn a value.
  void initialise(Actor thread);

  // Whatever has to come first, and the memory that is touched, go into the step.
  Instruction draw(const OpInfo& op, Step& step);

  // Later instructions tend to read or overwrite what this one wrote.
  void note(const Instruction& instruction);

  uint8_t any_scalar();

 private:
  enum class Lanes : uint8_t { kBytes, kHalves, kWords, kF16, kF32, kHalfOffsets, kWordOffsets };

  Lanes lanes_for(const OpInfo& op, bool is_first);
  Interval pool(Lanes lanes);
  void load_fresh(uint8_t number, Lanes lanes, Step& step);
  uint8_t any_vector();
  int64_t scalar_value();
  uint8_t draw_register(const OpInfo& op, const OperandSpec& operand, bool is_first, Step& step);
  Interval draw_range(const OpInfo& op, const Step& step);
  void draw_address(const OpInfo& op, Instruction& instruction, Step& step);

  Workspace& space_;
  Dice& dice_;
  int64_t vector_bytes_;
  bool has_vectors_;
  double freshness_;  // The chance that an operand is loaded for its instruction, and not left by another.
  Interval home_;     // A few lines, which the thread both loads and stores.
  std::vector<uint8_t> vectors_;
  std::vector<uint8_t> recent_vectors_;
  uint8_t recent_scalar_ = 1;
  std::map<Lanes, Interval> pools_;
};

}  // namespace hexlane::stress

#pragma once

#include <functional>

#include "hw/stress/dice.h"
#include "hw/stress/draft.h"
#include "hw/stress/opcodes.h"
#include "isa/machine/machine.h"
#include "isa/semantics/transfer.h"

namespace hexlane::stress {

inline constexpr int64_t kDescriptorSlots = 4;
inline constexpr int64_t kMostCores = 2;

// Gives the bits of one element of an array.
using ElementSource = std::function<uint64_t()>;

// The memory of one core while its steps are drawn: where things may go, and what is there at the start.
class Workspace {
 public:
  Workspace(const Machine& chip, const Repertoire& opcodes, Dice& source, Draft& draft, int64_t core);

  // Somewhere in `area`, which must have room: often aligned to a line, and at times at one of its ends.
  Interval place(Interval area, int64_t bytes, int64_t alignment = 1);

  // The same, but over something that was lately written, or else, if it can be, clear of all that is in use.
  Interval place_on_written(Interval area, int64_t bytes, int64_t alignment = 1);
  Interval place_apart(Interval area, int64_t bytes, int64_t alignment = 1);

  // One or the other, so that actors depend on each other now and then.
  Interval place_result(Interval area, int64_t bytes);
  bool shares() { return dice.chance(sharing_); }

  // These fill some TCM before anything else happens.
  Interval preload(const Bytes& contents, int64_t alignment);
  Interval preload(int64_t bytes, int64_t element_bytes, int64_t alignment, const ElementSource& element);
  Interval preload_noise(int64_t bytes, int64_t alignment);

  // Declares a constant in DRAM, of descriptors from the address that `make` is given.
  Interval declare_descriptors(int64_t count, const std::function<std::vector<Descriptor>(int64_t)>& make);

  // A step in which the engine makes a plain copy.
  Step copy(int engine, Interval from, int64_t to);

  Step begin(Actor actor);
  void add(Step step);
  void end_group() { ++group_; }

  // Hands all the steps to the draft.
  void finish();

  const Machine& machine;
  const Repertoire& repertoire;
  Dice& dice;
  Interval tcm;      // All but the slots.
  Interval noise;    // Constant DRAM.
  Interval scratch;  // Writable DRAM.

  // Only descriptors go here, since they alone have values that could make a program illegal.
  Interval tcm_slots;
  Interval dram_slots;

 private:
  void lay_out_dram();
  Interval declare(int64_t bytes, int64_t alignment, const std::function<std::string(int64_t)>& text);
  Interval preload_from(Interval constant, int64_t alignment);
  void add_idle_wait(Step& step);

  Draft& draft_;
  int64_t core_;
  double sharing_;
  double chatter_;  // The chance of a signal or a wait that nothing needs.
  int64_t next_constant_;
  int64_t group_ = 0;
  std::vector<Interval> in_use_;
  std::vector<Interval> written_;
  std::vector<Step> preloads_;
  std::vector<Step> steps_;
};

// Draws the steps of one thread or unit.
class Work {
 public:
  virtual ~Work() = default;

  // Adds a group of steps to the workspace, and gives a guess at its cycles.
  virtual int64_t draw() = 0;
};

}  // namespace hexlane::stress

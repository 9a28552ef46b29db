#pragma once

#include <vector>

#include "hw/cosim/block.h"
#include "hw/model/run.h"
#include "isa/support/random.h"

namespace hexlane::cosim {

class Banks;

// What stands between a Verilated block and the rest of its core.
//
// In each cycle every requester gets its turn at TCM, in the order of its ports, whether it is RTL or model.
// So a grant is known as soon as it is asked for, as it is from a combinational arbiter. Then all sample
// their blocks' ports, and then all blocks tick.
class Clocked {
 public:
  virtual ~Clocked() = default;

  // Drives the block's inputs, and asks for banks.
  virtual void take_turn(Cycle cycle) = 0;

  // Acts on the handshakes of this cycle, and checks them.
  virtual void sample(Cycle cycle) = 0;
  virtual void tick() = 0;

  // Whether it needs a clock, although no model has anything to do. Not while it only waits for a token.
  virtual bool is_active() const = 0;
};

// A block that is active, and yet does nothing that can be seen for this long, has hung.
inline constexpr Cycle kPatience = 100'000;

// What the RTL blocks of one run share.
//
// There are two memories. `run.memory` is the checker's: only the semantics of isa/ and the model ever write
// it. `actual` is what the RTL reads and writes, and where the outputs come from. What a model writes is
// copied into it.
struct Rig {
  model::Run& run;
  const RtlOptions& options;
  Bench& bench;
  model::Memory& actual;
  Random random;

  bool holds_back() { return options.back_pressure > 0 && random.unit() < options.back_pressure; }

  // Refuses an instruction that the config says the block's RTL does not have.
  void need_opcode(RtlBlock block, Op op) const {
    const auto source = options.sources.find(block);
    if (source == options.sources.end()) return;
    const auto& opcodes = source->second.opcodes;
    if (opcodes && !opcodes->contains(op))
      refuse("`{}` is not among rtl.{}.opcodes", info(op).mnemonic, name_of(block));
  }
};

// Stops the run. `place` is from Run::describe(), or empty.
[[noreturn]] inline void mismatch(std::string_view unit, Cycle cycle, std::string_view place,
                                  std::string_view what) {
  throw model::LocatedFault(fmt::format("RTL mismatch at cycle {}, {}{}{}: {}", cycle, unit,
                                        place.empty() ? "" : ", ", place, what));
}

}  // namespace hexlane::cosim

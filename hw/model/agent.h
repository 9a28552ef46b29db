#pragma once

#include <string>
#include <systemc>

#include "hw/model/interconnect.h"
#include "hw/model/run.h"

namespace hexlane::model {

// A part of a core that acts by itself: a thread, the matrix unit or a DMA engine.
//
// Time is cut into windows. At the start of each, the agents that have work are woken in order of
// priority, and each runs on its own count of cycles to the end of the window or until it has to wait.
// Whatever passes between agents states its cycle, so only contention depends on the window's length.
// In strict mode a window is one cycle.
class Agent : public sc_core::sc_module {
 public:
  struct Identity {
    int64_t core;
    int priority;  // Within the core; 0 is woken first.
    std::string label;
    Unit unit = Unit::kScalar;  // For a thread, the most that it can drive.
  };

  Agent(const sc_core::sc_module_name& name, Run& run, Identity identity);

  int id() const { return id_; }
  int priority() const { return priority_; }
  int64_t core() const { return core_; }
  const std::string& label() const { return label_; }

  // Something that the agent may be waiting for happens at `cycle`.
  void wake(Cycle cycle);

  // Why it has not finished; empty if it has.
  virtual std::string unfinished() const = 0;

  // Checks the last accesses, and hands in the statistics.
  virtual void finish() = 0;

  // The packet that is being executed, or that sent the present command.
  int64_t packet() const { return packet_; }
  int layer() const { return layer_; }
  std::string where() const { return run_.describe(packet_, layer_); }

 protected:
  // Works up to `horizon`. Returns the cycle at which there is more to do, or kNever to wait for wake().
  virtual Cycle advance(Cycle horizon) = 0;

  // Runs `action`, and says in any Fault or refusal that it raises where the agent was.
  void guarded(const std::function<void()>& action) const;

  // DRAM serves requests in the order that they are made, so from now on the agent stops where
  // another of its users is due. True if that was not so before.
  bool keep_in_step_for_dram();
  Cycle access_dram(Interconnect& interconnect, const DramRequest& request, Cycle cycle, int layer);
  Stall dram_limit() const { return dram_limit_; }  // What held up the latest of those.
  void count_dram_use(const DramRegion* region, int64_t bytes, bool writes);

  void enter_layer(int layer);
  void check_accesses();
  SharedClock release();  // Ends an epoch; whoever acquires the result is ordered after it.
  void acquire(const VectorClock& clock);
  void note_access() {
    if (log_.empty()) first_access_at_ = now_;
  }

  Event event(int64_t thread = -1) const { return {label_, core_, thread, packet_, layer_, now_}; }
  bool is_watched() const { return run_.substitutes != nullptr || !run_.options.observers.empty(); }
  void report_write(Interval range, std::optional<int64_t> copied_from = {}, int64_t thread = -1) const;

  Run& run_;
  const Machine& machine_;
  Cycle now_ = 0;
  int64_t packet_ = 0;
  int layer_ = kNoLayer;
  AccessLog log_;
  bool is_checker_ = false;         // Its writes are what RTL is expected to make, and no more.
  bool sees_own_accesses_ = false;  // True of a thread. A pipelined unit needs a token even for its own.

 private:
  void end_of_elaboration() override;
  void activate();
  Cycle horizon() const;

  int id_;
  int64_t core_;
  int priority_;
  std::string label_;
  int64_t period_;
  Cycle window_;
  bool uses_dram_ = false;
  Stall dram_limit_ = Stall::kMemory;
  Cycle due_at_ = kNever;
  sc_core::sc_event wake_;
  VectorClock known_;
  uint32_t epoch_ = 1;
  Cycle first_access_at_ = 0;
};

}  // namespace hexlane::model

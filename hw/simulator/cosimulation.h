#pragma once

#include "hw/cosim/banks.h"
#include "hw/model/substitutes.h"

namespace hexlane::cosim {

// Puts RTL in the place of the model's blocks, and gives it a clock for as long as anything is going on.
class Cosimulation final : public sc_core::sc_module, public model::Substitutes {
 public:
  Cosimulation(const sc_core::sc_module_name& name, model::Run& run, const std::vector<Bytes>& inputs);

  // What the RTL has left in memory.
  const model::Memory& memory() const { return actual_; }
  void close() { bench_->close(); }

 private:
  std::unique_ptr<model::Tcm> tcm(int64_t core) override;
  std::unique_ptr<model::VectorSubstitute> vector(int64_t core, int64_t thread) override;
  std::unique_ptr<model::QueuedUnit> matrix(const model::Agent::Identity& identity,
                                            model::Tokens& tokens) override;
  std::unique_ptr<model::QueuedUnit> dma(const model::Agent::Identity& identity, int64_t engine,
                                         model::Tokens& tokens, model::Interconnect& interconnect) override;
  void wrote(int64_t core, Interval range) override;

  bool has(RtlBlock block) const { return rig_.options.blocks.contains(block); }
  void end_of_elaboration() override;
  void end_cycle();

  model::Run& run_;
  model::Memory actual_;
  std::unique_ptr<Bench> bench_;
  Rig rig_;
  std::vector<Banks*> banks_;  // By core.
  Cycle cycle_ = 0;
  sc_core::sc_event edge_;
};

}  // namespace hexlane::cosim

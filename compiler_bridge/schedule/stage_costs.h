#pragma once

#include "compiler_bridge/schedule/memory_plan.h"
#include "compiler_bridge/schedule/rows.h"

// Estimates, in cycles, that steer the choice of stages and nothing else.
namespace hexlane::schedule {

class StageCosts {
 public:
  // `layer_by_layer` is the memory plan with no stage cut. What it spills is taken to cross stages in DRAM.
  StageCosts(const Job& job, const MemoryPlan& layer_by_layer);

  double whole(int64_t layer) const;
  double by_columns(int64_t layer, ColumnCut cut) const;

  // For the stages that end before `end` and begin 1, 2, 3... layers earlier. HUGE_VAL where none can be.
  std::vector<double> by_rows(int64_t end, int64_t longest, int64_t stripes, int64_t cores);

  // Of going from one core to several before this layer, or back.
  double handover(int64_t layer) const;

 private:
  // How far an operand reaches beyond a stripe's own fraction of it.
  struct Reach {
    double before = 0;
    double after = 0;
  };

  // One layer's part in a middle stripe, before later layers ask for more.
  struct Probe {
    double fraction;
    double cycles;
    std::vector<Reach> reaches;  // Both for each operand.
    std::vector<double> bytes;
  };

  class GrowingStage;

  const Probe& probe(int64_t layer, int64_t stripes);
  double layer_cycles(double compute, double dram_bytes) const;
  double barrier_cycles() const;

  const Job& job_;
  const MemoryPlan& plan_;
  std::vector<double> resident_bytes_;  // Of the activations in TCM that are alive just before each layer.
  std::map<int64_t, std::vector<std::optional<Probe>>> probes_;  // By stripes and layer.
};

}  // namespace hexlane::schedule

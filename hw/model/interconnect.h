#pragma once

#include <vector>

#include "hw/model/dram.h"
#include "isa/support/integers.h"

namespace hexlane::model {

// A link for each core, of finite width in each direction, in front of the one DRAM.
class Interconnect : public sc_core::sc_module, public Target<DramRequest> {
 public:
  Interconnect(const sc_core::sc_module_name& name, const Machine& machine, Target<DramRequest>& dram)
      : sc_module(name),
        Target("cores"),
        config_(machine.interconnect),
        dram_bytes_per_cycle_(machine.dram_bytes_per_cycle()),
        dram_("dram", dram),
        links_(machine.cores) {}

  // Takes an answer from DRAM to its core.
  void carry_back(DramRequest& request) {
    if (!request.writes) carry_data(request, links_[request.core].inward_free_at);
    request.cycle += config_.latency;
  }

 private:
  struct Link {
    Cycle outward_free_at = 0;
    Cycle inward_free_at = 0;
  };

  void serve(DramRequest& request) override {
    if (request.writes) carry_data(request, links_[request.core].outward_free_at);
    request.cycle += config_.latency;
    dram_.send(request);
    if (request.cycle != kNever) carry_back(request);
  }

  void carry_data(DramRequest& request, Cycle& free_at) const {
    const Cycle beats = ceil_div(request.bytes, config_.bytes_per_cycle);
    // Answers from several channels arrive out of order, so a wait only counts if the link is the reason.
    const bool is_narrower = static_cast<double>(config_.bytes_per_cycle) < dram_bytes_per_cycle_;
    if (is_narrower && free_at - request.cycle > beats)
      request.note_wait(free_at - request.cycle, Stall::kInterconnect);
    request.cycle = free_at = std::max(request.cycle, free_at) + beats;
  }

  const Machine::Interconnect& config_;
  double dram_bytes_per_cycle_;
  Initiator<DramRequest> dram_;
  std::vector<Link> links_;
};

}  // namespace hexlane::model

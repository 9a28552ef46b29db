#pragma once

#include <systemc>

#include "hw/model/bank_request.h"

namespace hexlane::model {

// The bank arbiter. In each cycle the matrix unit wins, then the threads in order, then DMA. That is
// also the order in which they ask for any one cycle, so whoever asks first keeps a bank.
class Tcm : public sc_core::sc_module {
 public:
  explicit Tcm(const sc_core::sc_module_name& name) : sc_module(name) {}

  // Asks for what is left of a request, up to `horizon`; true once all of it is granted.
  bool claim(BankRequest& request, Cycle horizon) {
    request.horizon = horizon;
    serve(request);
    return request.granted();
  }

 private:
  static constexpr Cycle kCyclesKept = 1024;  // More than any agent runs ahead.

  struct Grants {
    Cycle cycle = -1;
    uint64_t to_matrix = 0;
    uint64_t to_anyone = 0;
  };

  virtual void serve(BankRequest& request) {
    const bool from_matrix = request.requester.unit == Unit::kMatrix;
    // Locals, since a store to the grants might otherwise be one to the request.
    uint64_t* beat = request.beats.data() + request.next_beat;
    const uint64_t* const end = request.beats.data() + request.beats.size();
    const Cycle horizon = request.horizon;
    Cycle cycle = request.cycle;
    for (; beat != end && cycle < horizon; ++cycle) {
      Grants& grants = recent_[cycle & (kCyclesKept - 1)];
      const Grants before = grants.cycle == cycle ? grants : Grants{cycle};
      const uint64_t wanted = *beat;
      grants = {cycle, before.to_matrix | (from_matrix ? wanted : 0), before.to_anyone | wanted};
      // After an answer from a platform's memory, the matrix unit may ask late; it must still not lose.
      const uint64_t refused = wanted & (from_matrix ? before.to_matrix : before.to_anyone);
      *beat = refused;
      beat += refused == 0 ? 1 : 0;
    }
    const int64_t granted = beat - request.beats.data() - static_cast<int64_t>(request.next_beat);
    request.lost_cycles += cycle - request.cycle - granted;
    request.next_beat += granted;
    request.cycle = cycle;
  }

  std::array<Grants, kCyclesKept> recent_;
};

}  // namespace hexlane::model

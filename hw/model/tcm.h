#pragma once

#include "hw/model/bank_request.h"
#include "hw/model/sockets.h"

namespace hexlane::model {

// The bank arbiter. In each cycle the matrix unit wins, then the threads in order, then DMA. That is
// also the order in which they are woken, so whoever asks first keeps a bank.
class Tcm : public sc_core::sc_module, public Target<BankRequest> {
 public:
  explicit Tcm(const sc_core::sc_module_name& name) : sc_module(name), Target("banks") {}

 private:
  static constexpr Cycle kCyclesKept = 1024;  // More than two windows.

  struct Grants {
    Cycle cycle = -1;
    uint64_t to_matrix = 0;
    uint64_t to_anyone = 0;
  };

  void serve(BankRequest& request) override {
    const bool from_matrix = request.requester.unit == Unit::kMatrix;
    for (; !request.granted() && request.cycle < request.horizon; ++request.cycle) {
      Grants& grants = recent_[request.cycle & (kCyclesKept - 1)];
      if (grants.cycle != request.cycle) grants = {request.cycle};
      // Woken in the middle of a window, the matrix unit asks late; it must still not lose.
      const uint64_t taken = from_matrix ? grants.to_matrix : grants.to_anyone;
      uint64_t& wanted = request.beats[request.next_beat];
      grants.to_anyone |= wanted;
      if (from_matrix) grants.to_matrix |= wanted;
      wanted &= taken;
      if (wanted == 0) {
        ++request.next_beat;
      } else {
        ++request.lost_cycles;
      }
    }
  }

  std::array<Grants, kCyclesKept> recent_;
};

// Asks for what is left of a request, up to `horizon`; true once all of it is granted.
inline bool claim(Initiator<BankRequest>& port, BankRequest& request, Cycle horizon) {
  request.horizon = horizon;
  port.send(request);
  return request.granted();
}

}  // namespace hexlane::model

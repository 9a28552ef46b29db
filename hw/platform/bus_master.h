#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>

#include "hw/statistics.h"
#include "isa/machine/machine.h"
#include "isa/support/integers.h"

namespace hexlane::platform {

struct Burst {
  uint64_t address;  // In the platform.
  Bytes data;
  bool writes;
  Cycle sent_at;
  Cycle answered_at = kNever;  // With an annotated delay, this is known before it has come.
  std::string error;           // The response, unless it is OK.

  bool is_answered() const { return answered_at != kNever; }
  std::string describe_error() const;
};
using SharedBurst = std::shared_ptr<Burst>;

// The accelerator's side of the platform's time and memory. It lives in the platform's kernel, but may be
// called while the model's is current. Each burst in flight has a thread, since the target may wait.
class BusMaster final : public tlm::tlm_bw_transport_if<> {
 public:
  BusMaster(tlm::tlm_initiator_socket<>& socket, const Machine& machine);

  // Cycles count from the last call of this.
  void restart_clock();
  Cycle now() const;
  sc_core::sc_time duration_of(Cycle cycles) const;

  SharedBurst send(Burst burst);  // It goes out at its cycle, or at once if that is past.

  // These suspend the thread that calls them.
  void wait_until(Cycle cycle);
  void wait_for_answer(const Burst& burst);
  void drain();  // Drops what has not gone out, and waits for the rest.

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload&, tlm::tlm_phase&, sc_core::sc_time&) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) override {}

 private:
  struct Carrier {
    SharedBurst burst;
    sc_core::sc_event loaded;
    tlm::tlm_generic_payload payload;
  };

  sc_core::sc_time time_until(Cycle cycle) const;
  Cycle cycles_in(const sc_core::sc_time& duration) const;
  double ticks_per_cycle() const;
  void dispatch();
  bool would_overtake(const Burst& burst) const;
  Carrier& idle_carrier();
  void carry(Carrier& carrier);

  tlm::tlm_initiator_socket<>& socket_;
  sc_core::sc_simcontext* kernel_;
  double period_seconds_;
  sc_core::sc_time origin_;
  std::multimap<Cycle, SharedBurst> unsent_;
  std::deque<Carrier> carriers_;
  std::vector<Carrier*> idle_;
  Cycle last_answer_at_ = 0;
  sc_core::sc_event due_;
  sc_core::sc_event answered_;
};

}  // namespace hexlane::platform

#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <map>
#include <optional>

#include "hw/model/agent.h"
#include "hw/platform/bus_master.h"

namespace hexlane::platform {

// Takes the socket of the model's DRAM, and turns its transactions into bursts on the platform's bus.
//
// What a DMA engine reads goes to its destination when the answer comes. What it writes to DRAM waits
// in the model's own copy of the region, until the engine sends the burst.
class PlatformDram : public sc_core::sc_module, private model::OutsideDram {
 public:
  PlatformDram(const sc_core::sc_module_name& name, model::Run& run, model::Interconnect& interconnect,
               BusMaster& bus, uint64_t data_address);

  bool awaits_answers() const;
  void pass_on_answers(Cycle now);

 private:
  struct Move {
    Transfer transfer;
    IndexList indices;
  };

  // A transfer from DRAM, with bursts still to be asked for.
  struct Reading {
    Move move;
    RunCursor run;
    int64_t done_bytes = 0;  // Of the present run.
    bool has_ended = false;
  };

  struct Pending {
    model::DramRequest request;
    SharedBurst burst;
    int64_t destination = 0;      // Of a read.
    bool gives_zeros = false;     // Its index is out of range.
    std::vector<Move> followers;  // Transfers that need no DRAM read, but have to land after this one.
  };

  struct Sender {
    model::Agent* agent;
    std::optional<Reading> reading;
    std::deque<Pending> reads;
    std::deque<Pending> writes;
  };

  void begin(int64_t core, const Transfer& transfer, const IndexList& indices) override;
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  Sender& acting_sender();
  Pending read_next(Reading& reading, const model::DramRequest& request, Cycle cycle);
  SharedBurst send(const model::DramRequest& request, int64_t address, Cycle cycle);
  const Burst& wait_for(const model::DramRequest& request, Cycle cycle);  // The whole model waits.
  std::string describe_error(const Burst& burst, const model::DramRequest& request) const;
  void land(const Pending& pending);
  void pass_on(std::deque<Pending>& queue, model::Agent& agent, Cycle now);

  tlm_utils::simple_target_socket<PlatformDram> socket_{"socket"};
  model::Run& run_;
  model::Interconnect& interconnect_;
  model::Clock clock_;
  BusMaster& bus_;
  uint64_t data_address_;
  std::map<int, Sender> senders_;  // By the agent's number.
  SharedBurst awaited_;
};

}  // namespace hexlane::platform

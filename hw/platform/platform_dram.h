#pragma once

#include <deque>
#include <map>
#include <optional>

#include "hw/model/interconnect.h"
#include "hw/model/thread.h"
#include "hw/platform/bus_master.h"

namespace hexlane::platform {

// Stands where the model's DRAM does, and turns its requests into bursts on the platform's bus.
//
// What a DMA engine reads goes to its destination when the answer comes. What it writes to DRAM waits
// in the model's own copy of the region, until the engine sends the burst.
class PlatformDram : public sc_core::sc_module,
                     public model::Target<model::DramRequest>,
                     private model::OutsideDram {
 public:
  PlatformDram(const sc_core::sc_module_name& name, model::Run& run, BusMaster& bus, uint64_t data_address);

  void connect(model::Interconnect& interconnect) { interconnect_ = &interconnect; }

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
  void serve(model::DramRequest& request) override;

  Sender& acting_sender();
  Pending read_next(Reading& reading, const model::DramRequest& request);
  void store(const model::Thread& thread, model::DramRequest& request);
  void load(model::DramRequest& request);
  SharedBurst send(const model::DramRequest& request, int64_t address, const uint8_t* written = nullptr);
  const Burst& wait_for(SharedBurst burst, model::DramRequest& request);  // The whole model waits.
  std::string describe_error(const Burst& burst, const model::DramRequest& request) const;
  void land(const Pending& pending);
  void pass_on(std::deque<Pending>& queue, model::Agent& agent, Cycle now);

  model::Run& run_;
  BusMaster& bus_;
  uint64_t data_address_;
  model::Interconnect* interconnect_ = nullptr;
  std::map<int, Sender> senders_;  // By the agent's number.
  SharedBurst awaited_;
};

}  // namespace hexlane::platform

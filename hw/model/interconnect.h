#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <vector>

#include "hw/model/clock.h"
#include "hw/model/remarks.h"
#include "hw/model/shared_port.h"
#include "isa/support/interval.h"

namespace hexlane::model {

struct DramRequest {
  int64_t core;
  Interval range;
  bool writes;
  const uint8_t* written = nullptr;  // RTL stores its bytes itself, and gives none.
};

// A link for each core, of finite width in each direction, and then one port in front of the one memory.
class Interconnect : public sc_core::sc_module {
 public:
  Interconnect(const sc_core::sc_module_name& name, const Machine& machine);

  // Loosely timed TLM-2.0, with addresses from the start of DRAM. The agents run ahead of the kernel, so the
  // target adds its time to the delay and does not wait. The bytes that a program reads come from Memory,
  // unless the target has taken them over with Memory::hand_dram_to.
  tlm_utils::simple_initiator_socket<Interconnect> memory{"memory"};

  // Gives the cycle in which the answer is back at the core, or kNever if the memory answers later.
  Cycle carry(const DramRequest& request, Cycle cycle);
  const Remarks& remarks() const { return *remarks_; }  // On the latest of those.

  // Takes an answer from the memory to its core.
  Cycle carry_back(const DramRequest& request, Cycle cycle);

 private:
  struct Link {
    Cycle outward_free_at = 0;
    Cycle inward_free_at = 0;
  };

  Cycle carry_data(int64_t bytes, Cycle cycle, Cycle& free_at);
  Cycle through_port(Interval range, Cycle cycle);

  const Machine::Interconnect& config_;
  Clock clock_;
  bool is_narrower_than_dram_;
  std::vector<Link> links_;
  bool is_port_narrower_;
  SharedPort port_;
  Bytes buffer_;
  tlm::tlm_generic_payload payload_;
  Remarks* remarks_ = new Remarks;  // The payload owns it.
};

// What the memory did wrong, for a message.
std::string describe_response(std::string_view response, bool writes, uint64_t address, int64_t bytes);

}  // namespace hexlane::model

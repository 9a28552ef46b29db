#pragma once

#include <tlm_utils/multi_passthrough_initiator_socket.h>
#include <tlm_utils/multi_passthrough_target_socket.h>

#include <map>
#include <systemc>
#include <vector>

// Routes by address, and counts what each master moves. Masters are numbered in the order of binding.
class Bus : public sc_core::sc_module {
 public:
  struct Traffic {
    uint64_t bursts = 0;
    uint64_t read_bytes = 0;
    uint64_t written_bytes = 0;
  };

  explicit Bus(const sc_core::sc_module_name& name) : sc_module(name) {
    masters.register_b_transport(this, &Bus::transport);
  }

  template <typename Socket>
  void map(uint64_t base, uint64_t bytes, Socket& target) {
    windows_.push_back({base, bytes});
    targets_.bind(target);
  }

  tlm_utils::multi_passthrough_target_socket<Bus> masters{"masters"};
  std::map<int, Traffic> traffic;

 private:
  struct Window {
    uint64_t base;
    uint64_t bytes;
  };

  void transport(int master, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    Traffic& count = traffic[master];
    ++count.bursts;
    (payload.is_write() ? count.written_bytes : count.read_bytes) += payload.get_data_length();
    for (size_t at = 0; at < windows_.size(); ++at) {
      const uint64_t offset = payload.get_address() - windows_[at].base;
      if (offset >= windows_[at].bytes) continue;
      payload.set_address(offset);
      targets_[static_cast<int>(at)]->b_transport(payload, delay);
      return;
    }
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }

  tlm_utils::multi_passthrough_initiator_socket<Bus> targets_{"targets"};
  std::vector<Window> windows_;
};

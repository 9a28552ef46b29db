#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <systemc>
#include <vector>

// Answers every access after one latency, which it either annotates or waits out.
class Memory : public sc_core::sc_module {
 public:
  Memory(const sc_core::sc_module_name& name, size_t bytes, const sc_core::sc_time& latency, bool waits)
      : sc_module(name), bytes_(bytes), latency_(latency), waits_(waits) {
    socket.register_b_transport(this, &Memory::transport);
  }

  tlm_utils::simple_target_socket<Memory> socket{"socket"};

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    delay += latency_;
    if (waits_) {
      wait(delay);
      delay = sc_core::SC_ZERO_TIME;
    }
    const uint64_t address = payload.get_address();
    const uint64_t length = payload.get_data_length();
    if (address > bytes_.size() || length > bytes_.size() - address) {
      payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
      return;
    }
    if (payload.is_read()) std::memcpy(payload.get_data_ptr(), bytes_.data() + address, length);
    if (payload.is_write()) std::memcpy(bytes_.data() + address, payload.get_data_ptr(), length);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::vector<unsigned char> bytes_;
  sc_core::sc_time latency_;
  bool waits_;
};

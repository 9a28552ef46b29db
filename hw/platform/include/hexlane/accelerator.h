// hexlane as one module of a SystemC platform. See docs/platform.md, and driver.h for the registers.
#pragma once

#include <memory>
#include <string>
#include <systemc>
#include <tlm>
#include <vector>

namespace hexlane::platform {

class __attribute__((visibility("default"))) Accelerator : public sc_core::sc_module {
 public:
  // `config` and `overrides` are hexlane's --config and --set. A bad one throws a std::runtime_error.
  explicit Accelerator(const sc_core::sc_module_name& name, const std::string& config = "base",
                       const std::vector<std::string>& overrides = {});
  ~Accelerator() override;

  tlm::tlm_target_socket<> control;
  tlm::tlm_initiator_socket<> memory;
  sc_core::sc_out<bool> interrupt;  // High from the end of a run until the driver lowers it.

 private:
  class __attribute__((visibility("hidden"))) Device;
  std::unique_ptr<Device> device_;
};

}  // namespace hexlane::platform

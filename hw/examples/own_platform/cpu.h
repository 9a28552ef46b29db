#pragma once

#include <hexlane/driver.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <functional>
#include <stdexcept>
#include <systemc>

// A processor that runs one function, and the hexlane driver that the function calls.
class Cpu : public sc_core::sc_module {
 public:
  using Bytes = std::vector<uint8_t>;
  using Executable = hexlane::platform::Executable;
  using Status = hexlane::platform::Status;

  struct Result {
    Status status;
    uint64_t cycles;
    std::string message;
    Bytes outputs;  // One after another.
  };

  // hexlane's registers are at `device`, and the driver may use the memory from `heap` on.
  Cpu(const sc_core::sc_module_name& name, uint64_t device, uint64_t heap, std::function<void(Cpu&)> software)
      : sc_module(name), device_(device), heap_(heap), software_(std::move(software)) {
    SC_HAS_PROCESS(Cpu);
    SC_THREAD(boot);
  }

  tlm_utils::simple_initiator_socket<Cpu> socket{"socket"};
  sc_core::sc_in<bool> interrupt{"interrupt"};

  // `inputs` holds the program's inputs, one after another.
  Result run(const Executable& program, const Bytes& inputs) {
    load(program, inputs);
    set<uint32_t>(hexlane::platform::registers::kControl, hexlane::platform::registers::kStart);
    return collect(program);
  }

  void load(const Executable& program, const Bytes& inputs) {
    namespace registers = hexlane::platform::registers;
    const uint64_t data = data_address(program);
    write(heap_, program.file());
    for (size_t at = 0; at < program.constants().size(); ++at)
      write(data + program.constants()[at].offset, program.contents_of_constant(at));
    uint64_t wanted = 0;
    for (const auto& input : program.inputs()) wanted += input.bytes;
    if (inputs.size() != wanted)
      throw std::runtime_error("the inputs take " + std::to_string(wanted) + " bytes, not " +
                               std::to_string(inputs.size()));
    const uint8_t* next = inputs.data();
    for (const auto& input : program.inputs()) {
      write(data + input.offset, Bytes(next, next + input.bytes));
      next += input.bytes;
    }
    set<uint64_t>(registers::kProgramAddress, heap_);
    set<uint64_t>(registers::kProgramBytes, program.file().size());
    set<uint64_t>(registers::kDataAddress, data);
    set<uint64_t>(registers::kDataBytes, program.data_bytes());
  }

  Result collect(const Executable& program) {
    namespace registers = hexlane::platform::registers;
    if (!interrupt.read()) wait(interrupt.posedge_event());
    set<uint32_t>(registers::kInterrupt, 1);
    Result result{
        static_cast<Status>(get<uint32_t>(registers::kStatus)), get<uint64_t>(registers::kCycles), {}, {}};
    if (result.status != Status::kDone) {
      const Bytes text = read(device_ + registers::kMessage, get<uint32_t>(registers::kMessageBytes));
      result.message.assign(text.begin(), text.end());
      return result;
    }
    for (const auto& output : program.outputs()) {
      const Bytes values = read(data_address(program) + output.offset, output.bytes);
      result.outputs.insert(result.outputs.end(), values.begin(), values.end());
    }
    return result;
  }

  // The data goes on the first page after the program.
  uint64_t data_address(const Executable& program) const {
    return heap_ + (program.file().size() + 4095) / 4096 * 4096;
  }

  template <typename Value>
  void set(uint64_t offset, Value value) {
    access(tlm::TLM_WRITE_COMMAND, device_ + offset, &value, sizeof value);
  }

  template <typename Value>
  Value get(uint64_t offset) {
    Value value{};
    access(tlm::TLM_READ_COMMAND, device_ + offset, &value, sizeof value);
    return value;
  }

  void write(uint64_t address, Bytes bytes) {
    access(tlm::TLM_WRITE_COMMAND, address, bytes.data(), bytes.size());
  }

  Bytes read(uint64_t address, size_t size) {
    Bytes bytes(size);
    access(tlm::TLM_READ_COMMAND, address, bytes.data(), size);
    return bytes;
  }

 private:
  void boot() { software_(*this); }

  void access(tlm::tlm_command command, uint64_t address, void* data, size_t size) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(static_cast<unsigned char*>(data));
    payload.set_data_length(size);
    payload.set_streaming_width(size);
    sc_core::sc_time delay;
    socket->b_transport(payload, delay);
    wait(delay);
    if (payload.is_response_error()) throw std::runtime_error("the CPU got " + payload.get_response_string());
  }

  uint64_t device_;
  uint64_t heap_;
  std::function<void(Cpu&)> software_;
};

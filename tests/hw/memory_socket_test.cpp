// A memory that knows only TLM-2.0 takes the place of the built-in DRAM.

#include <tlm_utils/simple_target_socket.h>

#include "hw/model/chip.h"
#include "hw/model/kernel.h"
#include "tests/support/test_support.h"

namespace hexlane::test {
namespace {

struct PlainMemory : sc_core::sc_module {
  using Access = std::tuple<tlm::tlm_command, uint64_t, unsigned>;

  PlainMemory(const sc_core::sc_module_name& name, size_t size, double nanoseconds)
      : sc_module(name), bytes(size), latency(nanoseconds, sc_core::SC_NS) {
    socket.register_b_transport(this, &PlainMemory::transport);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const uint64_t address = payload.get_address();
    const unsigned length = payload.get_data_length();
    EXPECT_EQ(payload.get_response_status(), tlm::TLM_INCOMPLETE_RESPONSE);
    EXPECT_EQ(payload.get_streaming_width(), length);
    accesses.emplace_back(payload.get_command(), address, length);
    arrivals_ps.push_back((sc_core::sc_time_stamp() + delay).value());
    if (address + length > bytes.size()) {
      payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
      return;
    }
    if (payload.is_read()) std::memcpy(payload.get_data_ptr(), &bytes[address], length);
    if (payload.is_write()) std::memcpy(&bytes[address], payload.get_data_ptr(), length);
    delay += latency;
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm_utils::simple_target_socket<PlainMemory> socket{"socket"};
  Bytes bytes;
  sc_core::sc_time latency;
  std::vector<Access> accesses;
  std::vector<uint64_t> arrivals_ps;
};

// A cycle is a nanosecond, and the interconnect takes 20 each way.
struct ChipOnPlainMemory {
  ChipOnPlainMemory(const std::string& text, size_t size, double nanoseconds)
      : program(assemble_text(text, machine)), memory("memory", size, nanoseconds) {
    chip.interconnect().memory.bind(memory.socket);
  }

  Cycle run_to_halt() {
    sc_core::sc_start();
    chip.finish();
    return run.conclude().statistics.cycles;
  }

  Machine machine = load_machine("base", {"clock_mhz=1000", "interconnect.latency=20"});
  Program program;
  SimulationOptions options;
  model::Run run{program, machine, options};
  model::FreshKernel kernel;
  model::Chip chip{"chip", run};
  PlainMemory memory;
};

const std::string kStoreThenLoad =
    ".output out, i64, [4]\nmov r3, 77\nst.d [out + 8], r3\nld.w r4, [out + 16]\nhalt";

TEST(MemorySocket, APlainTargetSeesEachAccessAtItsTime) {
  ChipOnPlainMemory system(kStoreThenLoad, 32, 100);
  system.run_to_halt();
  using Access = PlainMemory::Access;
  ASSERT_THAT(system.memory.accesses, testing::ElementsAre(Access{tlm::TLM_WRITE_COMMAND, 8, 8},
                                                           Access{tlm::TLM_READ_COMMAND, 16, 4}));
  EXPECT_EQ(load_as<int64_t>(&system.memory.bytes[8]), 77);
  // The memory, the way back, the store's own packet, and the way out again.
  const Cycle between = 100 + 20 + system.machine.scalar.issue_interval + 20;
  EXPECT_EQ(system.memory.arrivals_ps[1] - system.memory.arrivals_ps[0], 1000 * between);
}

TEST(MemorySocket, TheDelayIsRoundedUpToCycles) {
  const auto cycles = [](double nanoseconds) {
    return ChipOnPlainMemory(kStoreThenLoad, 32, nanoseconds).run_to_halt();
  };
  EXPECT_EQ(cycles(100), cycles(0) + 200);
  EXPECT_EQ(cycles(100.25), cycles(0) + 202);
}

TEST(MemorySocket, DmaBringsItsBytes) {
  ChipOnPlainMemory system(R"(
    .output out, i64, [8]
    .data copy
      .descriptor src=0, dst=out, bytes=64
    .code
      { mov r3, copy; mov r4, 77 }
      st.d [24], r4
      dma.start e0, r3, r0, r0
      halt)",
                           1024, 10);
  system.run_to_halt();
  EXPECT_EQ(load_as<int64_t>(&system.memory.bytes[24]), 77);
}

TEST(MemorySocket, AnErrorResponseIsAFault) {
  ChipOnPlainMemory system(kStoreThenLoad, 16, 100);
  EXPECT_THAT(message_of<Fault>([&] { system.run_to_halt(); }),
              testing::HasSubstr(
                  "the memory answered TLM_ADDRESS_ERROR_RESPONSE to a read of 4 bytes at 0x40000010"));
}

}  // namespace
}  // namespace hexlane::test

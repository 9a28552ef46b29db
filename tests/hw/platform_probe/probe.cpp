// A less polite platform than the example: two accelerators, a coarse clock, a memory that answers out of
// order, and drivers that make mistakes. It prints what it sees, and test_platform.py judges.
#include <hexlane/accelerator.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <random>

#include "own_platform/bus.h"
#include "own_platform/cpu.h"
#include "own_platform/memory.h"

namespace {

using namespace hexlane::platform;
using sc_core::SC_NS;
using sc_core::sc_time;

constexpr uint64_t kDevices[] = {0x1000'0000, 0x2000'0000};
constexpr uint64_t kMemoryBase = 0x12'3456'7800;
constexpr uint64_t kHeapBytes = 16 << 20;

// Holds each access for a random time before it passes it on.
struct Jitter : sc_core::sc_module {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test has to repeat.
  explicit Jitter(const sc_core::sc_module_name& name) : sc_module(name) {
    in.register_b_transport(this, &Jitter::transport);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_time& delay) {
    most_in_flight = std::max(most_in_flight, ++in_flight);
    wait(static_cast<double>(random() % 200), SC_NS);
    out->b_transport(payload, delay);
    --in_flight;
  }

  tlm_utils::simple_target_socket<Jitter> in{"in"};
  tlm_utils::simple_initiator_socket<Jitter> out{"out"};
  std::minstd_rand random;
  int in_flight = 0;
  int most_in_flight = 0;
};

// A program from the present folder, with NAME.in for its inputs.
struct Case {
  explicit Case(const std::string& stem)
      : name(stem), program(contents(stem + ".hlx")), inputs(contents(stem + ".in")) {}

  static Cpu::Bytes contents(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::string name;
  Executable program;
  Cpu::Bytes inputs;
};

void report(const std::string& what, Cpu::Result result) {
  std::ranges::replace(result.message, '\n', ' ');
  std::cout << what << ": " << static_cast<int>(result.status) << ' ' << result.message << '\n';
  std::ofstream(what + ".out", std::ios::binary) << std::string(result.outputs.begin(), result.outputs.end());
}

// Loads a program properly, lets `spoil` at it, and runs it.
void run_spoilt(Cpu& cpu, const std::string& what, const Case& job, const std::function<void()>& spoil) {
  cpu.load(job.program, job.inputs);
  spoil();
  cpu.set(registers::kControl, registers::kStart);
  report(what, cpu.collect(job.program));
}

void report_access(const std::string& what, const std::function<void()>& access) {
  try {
    access();
    std::cout << what << ": accepted\n";
  } catch (const std::runtime_error& error) {
    std::cout << what << ": " << error.what() << '\n';
  }
}

void spoil_programs(Cpu& cpu, const Case& job) {
  const uint64_t data = cpu.data_address(job.program);
  const uint64_t bytes = job.program.file().size();
  run_spoilt(cpu, "no_signature", job, [&] { cpu.write(kMemoryBase, {0}); });
  run_spoilt(cpu, "damaged", job, [&] { cpu.write(kMemoryBase + 40, {0}); });
  run_spoilt(cpu, "short", job, [&] { cpu.set(registers::kProgramBytes, bytes - 1); });
  run_spoilt(cpu, "program_unmapped", job, [&] { cpu.set<uint64_t>(registers::kProgramAddress, 64); });
  run_spoilt(cpu, "no_room", job, [&] { cpu.set(registers::kDataBytes, job.program.data_bytes() - 1); });
  run_spoilt(cpu, "wraps", job, [&] { cpu.set(registers::kDataAddress, ~uint64_t{0}); });
  run_spoilt(cpu, "data_unmapped", job, [&] { cpu.set<uint64_t>(registers::kDataAddress, 0); });
  run_spoilt(cpu, "no_constants", job, [&] {
    for (const Buffer& constant : job.program.constants())
      cpu.write(data + constant.offset, Cpu::Bytes(constant.bytes));
  });
}

void stop_endless_program(Cpu& cpu) {
  const Case job("endless");
  run_spoilt(cpu, "limit", job, [&] { cpu.set<uint64_t>(registers::kCycleLimit, 5000); });
  cpu.set<uint64_t>(registers::kCycleLimit, 0);
  cpu.set(registers::kControl, registers::kStart);
  sc_core::wait(50'000, SC_NS);
  std::cout << "running: " << cpu.get<uint32_t>(registers::kStatus) << ' ' << cpu.interrupt.read() << '\n';
  report_access("start_twice", [&] { cpu.set(registers::kControl, registers::kStart); });
  cpu.set(registers::kControl, registers::kAbort);
  report("abort", cpu.collect(job.program));
}

void misuse_registers(Cpu& cpu) {
  std::cout << "identity: " << std::hex << cpu.get<uint64_t>(registers::kIdentity) << std::dec << '\n';
  report_access("read_only", [&] { cpu.set<uint32_t>(registers::kStatus, 0); });
  report_access("no_register", [&] { cpu.get<uint32_t>(0x800); });
  report_access("one_byte", [&] { cpu.set<uint8_t>(registers::kControl, 1); });
  cpu.set(registers::kControl, registers::kStart);
  report("nothing_set", cpu.collect(Case("endless").program));
}

}  // namespace

// Each argument names a Case for both accelerators. The first one is also spoilt.
int sc_main(int argc, char** argv) {
  sc_core::sc_set_time_resolution(1, SC_NS);
  const std::vector<Case> jobs(argv + 1, argv + argc);
  const Case endless("endless");
  bool second_has_finished = false;

  Bus bus("bus");
  Jitter jitter("jitter");
  Memory memory("memory", 2 * kHeapBytes, sc_time(10, SC_NS), false);
  Accelerator first("first", "tiny");
  Accelerator second("second", "tiny", {"clock_mhz=1478", "interconnect.latency=1"});
  Cpu clumsy("clumsy", kDevices[0], kMemoryBase, [&](Cpu& cpu) {
    misuse_registers(cpu);
    spoil_programs(cpu, jobs.at(0));
    stop_endless_program(cpu);
    for (const Case& job : jobs) report("first_" + job.name, cpu.run(job.program, job.inputs));
    // The platform ends in the middle of a run.
    cpu.load(endless.program, {});
    cpu.set(registers::kControl, registers::kStart);
    do {
      sc_core::wait(10'000, SC_NS);
    } while (!second_has_finished);
    sc_core::sc_stop();
  });
  Cpu careful("careful", kDevices[1], kMemoryBase + kHeapBytes + 3, [&](Cpu& cpu) {
    for (const Case& job : jobs) report("second_" + job.name, cpu.run(job.program, job.inputs));
    second_has_finished = true;
  });
  sc_core::sc_vector<sc_core::sc_signal<bool>> interrupts("interrupts", 2);

  const auto connect = [&](Cpu& cpu, Accelerator& accelerator, int index) {
    cpu.socket.bind(bus.masters);
    accelerator.memory.bind(bus.masters);
    bus.map(kDevices[index], registers::kEnd, accelerator.control);
    accelerator.interrupt.bind(interrupts[index]);
    cpu.interrupt.bind(interrupts[index]);
  };
  connect(clumsy, first, 0);
  connect(careful, second, 1);
  bus.map(kMemoryBase, 2 * kHeapBytes, jitter.in);
  jitter.out.bind(memory.socket);

  sc_core::sc_start();
  std::cout << "most_in_flight: " << jitter.most_in_flight << '\n';
  return 0;
}

// A CPU, a bus, a memory and hexlane. The CPU runs each model in turn, and writes its outputs to a file.
#include <hexlane/accelerator.h>

#include <fstream>
#include <iostream>
#include <iterator>

#include "bus.h"
#include "cpu.h"
#include "memory.h"

namespace {

constexpr uint64_t kDeviceBase = 0x1000'0000;
constexpr uint64_t kMemoryBase = 0x8000'0000;
constexpr int kHexlaneOnBus = 1;
constexpr const char* kUsage =
    "usage: own_platform [--config NAME] [--latency-ns N] [--memory-kib N] [--waits] (MODEL IN.raw "
    "OUT.raw)...";

struct Task {
  hexlane::platform::Executable program;
  Cpu::Bytes inputs;
  std::string output_file;
};

struct Options {
  std::string config = "base";
  uint64_t latency_ns = 100;
  uint64_t memory_kib = 128 << 10;
  bool waits = false;
  std::vector<std::string> files;
};

uint64_t number(const std::string& text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos)
    throw std::runtime_error("'" + text + "' is not a number of up to nine digits");
  return std::stoull(text);
}

Options parse(const std::vector<std::string>& words) {
  Options options;
  for (size_t at = 0; at < words.size(); ++at) {
    const bool has_value = at + 1 < words.size();
    if (words[at] == "--waits") {
      options.waits = true;
    } else if (words[at] == "--config" && has_value) {
      options.config = words[++at];
    } else if (words[at] == "--latency-ns" && has_value) {
      options.latency_ns = number(words[++at]);
    } else if (words[at] == "--memory-kib" && has_value) {
      options.memory_kib = number(words[++at]);
    } else {
      options.files.push_back(words[at]);
    }
  }
  if (options.files.empty() || options.files.size() % 3 != 0) throw std::runtime_error(kUsage);
  return options;
}

std::vector<Task> prepare(const Options& options) {
  std::vector<Task> tasks;
  for (size_t at = 0; at < options.files.size(); at += 3) {
    std::ifstream inputs(options.files[at + 1], std::ios::binary);
    if (!inputs) throw std::runtime_error("cannot read " + options.files[at + 1]);
    tasks.push_back({hexlane::platform::Executable::compile(options.files[at], options.config),
                     Cpu::Bytes(std::istreambuf_iterator<char>(inputs), {}), options.files[at + 2]});
    for (const std::string& assumption : tasks.back().program.assumptions()) std::cerr << assumption << '\n';
  }
  return tasks;
}

bool run(const Task& task, Cpu& cpu, Bus& bus) {
  Bus::Traffic& traffic = bus.traffic[kHexlaneOnBus] = {};
  const uint64_t start = sc_core::sc_time_stamp().value();
  const Cpu::Result result = cpu.run(task.program, task.inputs);
  const auto taken = sc_core::sc_time::from_value(sc_core::sc_time_stamp().value() - start);
  std::cout << "status=" << static_cast<int>(result.status) << " cycles=" << result.cycles
            << " ns=" << static_cast<uint64_t>(taken.to_seconds() * 1e9) << " bursts=" << traffic.bursts
            << " read=" << traffic.read_bytes << " written=" << traffic.written_bytes << '\n';
  if (result.status != Cpu::Status::kDone) {
    std::cerr << "hexlane: " << result.message << '\n';
    return false;
  }
  std::ofstream file(task.output_file, std::ios::binary);
  file.write(reinterpret_cast<const char*>(result.outputs.data()),
             static_cast<std::streamsize>(result.outputs.size()));
  if (!file.flush()) throw std::runtime_error("cannot write " + task.output_file);
  return true;
}

int simulate(const Options& options) {
  const std::vector<Task> tasks = prepare(options);
  const uint64_t memory_bytes = options.memory_kib << 10;
  const sc_core::sc_time latency(static_cast<double>(options.latency_ns), sc_core::SC_NS);
  bool all_done = true;

  Bus bus("bus");
  Memory memory("memory", memory_bytes, latency, options.waits);
  hexlane::platform::Accelerator accelerator("hexlane", options.config);
  Cpu cpu("cpu", kDeviceBase, kMemoryBase, [&](Cpu& self) {
    for (const Task& task : tasks) all_done &= run(task, self, bus);
  });
  sc_core::sc_signal<bool> interrupt("interrupt");

  cpu.socket.bind(bus.masters);
  accelerator.memory.bind(bus.masters);
  bus.map(kDeviceBase, hexlane::platform::registers::kEnd, accelerator.control);
  bus.map(kMemoryBase, memory_bytes, memory.socket);
  accelerator.interrupt.bind(interrupt);
  cpu.interrupt.bind(interrupt);

  sc_core::sc_start();
  return all_done ? 0 : 1;
}

}  // namespace

int sc_main(int argc, char** argv) {
  try {
    return simulate(parse({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What hexlane sees of the shared objects that it builds from this folder: one for Verilator's runtime, and
// one for each block. Where the RTL stops the simulation, as with $fatal, they throw std::runtime_error.
namespace hexlane::harness {

struct Port {
  const char* name;
  void* data;
  int bits;
  bool is_input;
};

class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual void* context() = 0;  // A VerilatedContext.
  virtual void* waves() = 0;    // A VerilatedFstC.
  virtual void set_time(uint64_t picoseconds) = 0;
  virtual void check_assertions(bool on) = 0;
  virtual void open_waves(const char* path) = 0;
  virtual void dump_waves(uint64_t picoseconds) = 0;
  virtual void close_waves() = 0;
  virtual void write_coverage(const char* path) = 0;
};

class Model {
 public:
  virtual ~Model() = default;
  virtual std::vector<Port> ports() = 0;
  virtual void evaluate() = 0;
  virtual void mark_changed() = 0;  // For the waves, which otherwise skip a model that was not evaluated.
  virtual void run_final_blocks() = 0;
};

using MakeRuntime = Runtime*(const std::vector<std::string>& plusargs);
using MakeModel = Model*(Runtime& runtime, const char* instance);

}  // namespace hexlane::harness

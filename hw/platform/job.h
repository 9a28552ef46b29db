#pragma once

#include <memory>

#include "hw/platform/bus_master.h"
#include "hw/platform/include/hexlane/driver.h"
#include "isa/program/program.h"

namespace hexlane::platform {

// The registers that a driver sets, as they were at the start.
struct Order {
  uint64_t program_address = 0;
  uint64_t program_bytes = 0;
  uint64_t data_address = 0;
  uint64_t data_bytes = 0;
  uint64_t cycle_limit = 0;
};

struct Outcome {
  Status status = Status::kIdle;
  Cycle cycles = 0;
  std::string message;
};

// One run of one program. The chip is elaborated for that program in a kernel of its own, which runs on
// the stack of the platform's thread and keeps in step with the platform's time.
class Job {
 public:
  Job(const Machine& machine, BusMaster& bus, const Order& order);
  ~Job();

  // Suspends the calling thread until the run has ended and its last burst has been answered.
  Outcome run();
  void abort() { is_aborted_ = true; }

 private:
  class Pacer;
  struct Model;

  Cycle execute();
  Bytes fetch_program();
  void fetch_up_to(uint64_t bytes, Bytes& file);
  void check_room() const;
  void check_abort() const;

  const Machine& machine_;
  BusMaster& bus_;
  Order order_;
  bool is_aborted_ = false;
  bool has_started_ = false;
  // Members, because the platform may end while the thread is suspended, and its stack is not unwound.
  Program program_;
  std::unique_ptr<Model> model_;
};

}  // namespace hexlane::platform

#pragma once

#include "hw/cosim/banks.h"
#include "hw/model/agent.h"

namespace hexlane::cosim {

// Drives the TCM's RTL, and holds each line that it returns to what was last written there.
class RtlTcm {
 public:
  RtlTcm(Rig& rig, int64_t core);

  void arbitrate(std::span<LineRequest> requests);
  void expect_read(const LineRequest& request, std::span<const uint8_t> line, Cycle cycle);
  void sample(Cycle cycle);
  void tick();
  bool owes_data() const { return owed_ > 0; }

  // With an extra edge of this block's clock, which takes no simulated time. The bytes lie in one line.
  void write_between_cycles(int64_t address, std::span<const uint8_t> bytes);

 private:
  struct Expected {
    int64_t edge;  // After which it is due.
    Cycle asked_at;
    int64_t packet;
    int layer;
    int64_t line;
    Bytes data;
  };

  struct Asked {
    int64_t line = -1;  // If the port asks in this cycle.
    bool is_granted = false;
    Cycle refusals = 0;  // In a row, with no other port granted either.
  };

  void drive(const LineRequest& request);
  void check_answers();
  const model::Agent* owner_of(int64_t port) const;  // Null for a thread that the program does not start.
  [[noreturn]] void fail(int64_t port, const std::string& what, const Expected* read = nullptr) const;

  const model::Run& run_;
  const Machine& machine_;
  int64_t core_;
  std::string label_;
  int64_t ports_;
  int64_t line_bytes_;
  std::unique_ptr<Block> block_;
  Wire request_, writes_, line_, enables_, write_data_, grant_, read_valid_, read_data_;

  Cycle cycle_ = 0;
  int64_t edges_ = 0;
  int64_t owed_ = 0;
  std::vector<Asked> asked_;
  std::vector<std::deque<Expected>> expected_;
};

}  // namespace hexlane::cosim

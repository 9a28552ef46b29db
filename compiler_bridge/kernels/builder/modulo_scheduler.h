#pragma once

#include <algorithm>

#include "compiler_bridge/kernels/builder/loop_body.h"

namespace hexlane::kernels {

// A trip starts every `interval` packets, and each operation comes so many packets after that.
struct ModuloSchedule {
  int64_t interval;
  std::vector<int64_t> times;

  int64_t length() const { return std::ranges::max(times) + 1; }
};

// Iterative modulo scheduling: an operation that finds no room takes another's, which then looks again.
class ModuloScheduler {
 public:
  // Which operations choose first, and whether they are spread over the interval in that order.
  struct Tactic {
    bool is_depth_first;
    bool is_paced;
  };

  explicit ModuloScheduler(const LoopBody& body);

  // What the packet rules and the dependences between trips allow.
  int64_t least_interval() const;
  int64_t least_length() const;

  std::optional<ModuloSchedule> schedule(int64_t interval, Tactic tactic) const;

 private:
  class Attempt;

  struct Node {
    OpClass op_class{};
    std::vector<Dependence> before;
    std::vector<Dependence> after;
    bool is_source = false;  // A load or a constant, which is placed backwards from its first user.
    bool sinks = false;      // It takes no fewer registers than it frees, so it is best late.
  };

  void classify(size_t at, const LoopBody& body);
  std::vector<size_t> make_order(bool is_depth_first) const;
  std::optional<std::vector<int64_t>> earliest_times(int64_t interval) const;

  std::vector<Node> nodes_;
  std::array<std::vector<size_t>, 2> orders_;  // As written, and depth first.
};

}  // namespace hexlane::kernels

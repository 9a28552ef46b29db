#pragma once

#include <span>

#include "hw/model/decoded_program.h"

namespace hexlane::model {

struct HardwareLoop {
  int64_t start = 0;
  int64_t count = 0;  // Of the trips that have not ended.
};

// How long a thread is sure to wake no other agent, as far as its code and its loop counts tell.
class QuietStretches {
 public:
  explicit QuietStretches(std::span<const DecodedPacket> packets);

  // The least cycles from the issue of this packet to that of one which may wake another agent.
  Cycle from(int64_t packet, std::span<const HardwareLoop, kHardwareLoops> loops) const;

 private:
  struct Ahead {
    Cycle cycles_before = 0;  // Of all earlier packets, once each.
    int64_t stop = 0;         // The first packet from here on that may wake an agent or jump.
    std::array<int64_t, kHardwareLoops> loop_mark{};  // And the first that starts or ends each loop.
  };

  Cycle cycles_between(int64_t first, int64_t end) const {
    return ahead_[end].cycles_before - ahead_[first].cycles_before;
  }

  std::span<const DecodedPacket> packets_;
  std::vector<Ahead> ahead_;
};

}  // namespace hexlane::model

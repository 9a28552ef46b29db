#pragma once

#include "hw/statistics.h"
#include "isa/machine/beats.h"

namespace hexlane::model {

// Beats on their way through the arbiter.
struct BankRequest : Beats {
  struct Requester {
    Unit unit = Unit::kScalar;
    int64_t index = 0;  // The thread or the engine.
  };

  BankRequest() = default;
  explicit BankRequest(Requester from) : requester(from) {}

  Requester requester;
  Cycle cycle = 0;    // When to try next; once granted, the cycle after the last grant.
  Cycle horizon = 0;  // The arbiter stops here, and the requester asks again later.

  bool granted() const { return next_beat == beats.size(); }
};

}  // namespace hexlane::model

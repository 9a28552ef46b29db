#include "isa/address_spaces.h"

#include "isa/support/error.h"

namespace hexlane {

void fault_out_of_range(int64_t address) { fault("address {:#x} is out of range", address); }

void fault_past_end(Space space, int64_t end, Interval range) {
  fault("address {:#x} ({} bytes) is out of range: {} ends at {:#x}", range.begin, range.size(),
        info(space).name, end);
}

}  // namespace hexlane

#pragma once

#include <string>

#include "hw/stress/draft.h"

namespace hexlane::stress {

// The draft as assembly, with a signal and a wait wherever two steps would otherwise race. Every wait is
// for a signal that comes earlier in the draft, so there is no deadlock however short the queues are.
std::string write_listing(const Draft& draft);

}  // namespace hexlane::stress

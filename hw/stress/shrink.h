#pragma once

#include <functional>

#include "hw/stress/draft.h"

namespace hexlane::stress {

// Takes out groups of steps, then steps, then instructions, wherever what is left `still_fails`. It stops
// when nothing more can go, or once `is_spent`.
Draft shrink(Draft draft, const std::function<bool(const Draft&)>& still_fails,
             const std::function<bool()>& is_spent);

}  // namespace hexlane::stress

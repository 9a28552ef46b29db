#pragma once

#include "compiler_bridge/schedule/job_draft.h"

namespace hexlane::schedule {

// A Concat that starts with all the inputs of an earlier one takes that one's result in their place.
void chain_growing_concats(graph::Graph& graph);

// Lets the inputs of a Concat or a Pad lie in its result, and the result of a Slice in its input.
void turn_moves_into_addressing(JobDraft& draft);

}  // namespace hexlane::schedule

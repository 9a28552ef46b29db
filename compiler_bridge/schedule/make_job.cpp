#include "compiler_bridge/schedule/make_job.h"

#include "compiler_bridge/schedule/addressing.h"

namespace hexlane::schedule {

Job make_job(graph::Graph& graph, const Machine& machine, Optimisations optimisations) {
  const bool addresses = optimisations.has(Optimisation::kAddressing);
  if (addresses) chain_growing_concats(graph);
  JobDraft draft(graph, machine, optimisations);
  if (addresses) turn_moves_into_addressing(draft);
  return draft.finish();
}

}  // namespace hexlane::schedule

#include "compiler_bridge/passes/passes.h"

#include <cstdlib>

#include "compiler_bridge/passes/input_limits.h"
#include "isa/support/text.h"

namespace hexlane::passes {

graph::Graph lowered(graph::Graph graph, const Machine& machine, Optimisations optimisations,
                     std::span<const PassInfo> passes) {
  const auto verify_after = [&](std::string_view stage) {
    if (std::getenv("HEXLANE_VERIFY_PASSES") == nullptr) return;
    if (const std::vector<std::string> problems = graph::find_problems(graph); !problems.empty())
      throw std::logic_error(fmt::format("{} broke the graph: {}", stage, join(problems, "; ")));
  };
  verify_after("import or precision");
  const Context context{machine, optimisations, find_input_limits(graph)};
  for (const auto& [name, run, part_of] : passes) {
    if (part_of && !optimisations.has(*part_of)) continue;
    run(graph, context);
    verify_after(name);
  }
  return graph;
}

}  // namespace hexlane::passes

#include "hw/stress/shrink.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace hexlane::stress {
namespace {

// A way to cut a draft into numbered parts. It removes those from `first` up to `end`, and says how many
// there were.
using Cut = int64_t (*)(Draft& draft, int64_t first, int64_t end);

bool is_within(int64_t part, int64_t first, int64_t end) { return part >= first && part < end; }

int64_t cut_steps(Draft& draft, int64_t first, int64_t end) {
  int64_t part = 0;
  std::erase_if(draft.steps, [&](const Step&) { return is_within(part++, first, end); });
  return part;
}

// One actor's groups are numbered together, so that a single cut can remove an actor that does not matter.
int64_t cut_groups(Draft& draft, int64_t first, int64_t end) {
  std::map<std::pair<int64_t, int64_t>, Actor> owners;
  for (const Step& step : draft.steps) owners[{step.core, step.group}] = step.actor;
  std::map<std::pair<Actor, std::pair<int64_t, int64_t>>, int64_t> parts;
  for (const auto& [group, owner] : owners) parts[{owner, group}] = 0;
  int64_t count = 0;
  for (auto& [key, part] : parts) part = count++;
  std::erase_if(draft.steps, [&](const Step& step) {
    const std::pair group(step.core, step.group);
    return is_within(parts.at({owners.at(group), group}), first, end);
  });
  return count;
}

// A loop or a branch, and a signal or a wait that nothing needs, each count as one more instruction.
int64_t cut_instructions(Draft& draft, int64_t first, int64_t end) {
  int64_t part = 0;
  const auto goes = [&] { return is_within(part++, first, end); };
  for (Step& step : draft.steps) {
    if (step.signals && goes()) step.signals = false;
    if (step.awaits && goes()) step.awaits.reset();
    if (step.is_rigid && !goes()) continue;
    const bool was_rigid = std::exchange(step.is_rigid, false);
    for (Packet& packet : step.packets) {
      packet.ends_loop = {};
      std::erase_if(packet.instructions, [&](const Instruction& instruction) {
        return was_rigid ? info(instruction.op).op_class == OpClass::kBranch : goes();
      });
    }
    std::erase_if(step.packets, [](const Packet& packet) { return packet.instructions.empty(); });
  }
  return part;
}

}  // namespace

Draft shrink(Draft draft, const std::function<bool(const Draft&)>& still_fails,
             const std::function<bool()>& is_spent) {
  // From the end, since what comes after the first difference never matters.
  const auto sweep = [&](Cut cut) {
    bool has_shrunk = false;
    for (int64_t size = std::bit_floor<uint64_t>(cut(draft, 0, 0)); size >= 1; size /= 2) {
      for (int64_t end = cut(draft, 0, 0); end > 0 && !is_spent(); end -= size) {
        Draft smaller = draft;
        cut(smaller, end - size, end);
        if (smaller.steps.empty() || !still_fails(smaller)) continue;
        draft = std::move(smaller);
        has_shrunk = true;
      }
    }
    return has_shrunk;
  };
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (const Cut cut : {cut_groups, cut_steps, cut_instructions}) has_shrunk |= sweep(cut);
  }
  return draft;
}

}  // namespace hexlane::stress

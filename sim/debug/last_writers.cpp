#include "sim/debug/last_writers.h"

#include <fmt/core.h>

#include "isa/assembly/packet_syntax.h"

namespace hexlane::sim {

void LastWriters::wrote(const Event& event, Interval range, std::optional<int64_t> copied_from,
                        const MachineState&) {
  const auto agent = std::ranges::find(agents_, event.agent) - agents_.begin();
  if (agent == std::ssize(agents_)) agents_.emplace_back(event.agent);
  const Write write{static_cast<int>(agent), event.layer, event.packet, event.cycle};
  IntervalMap<History>& space = spaces_[owner_of(event.core, range.begin)];
  if (!copied_from) {
    space.assign(range, {write});
    return;
  }
  const int64_t distance = *copied_from - range.begin;
  std::vector<std::pair<Interval, History>> pieces;
  spaces_[owner_of(event.core, *copied_from)].for_each(
      {range.begin + distance, range.end + distance}, [&](Interval part, const History& source) {
        pieces.push_back(
            {{part.begin - distance, part.end - distance},
             {write, source.distance ? source.maker : source.last, distance + source.distance.value_or(0)}});
      });
  for (const auto& [part, history] : pieces) space.assign(part, history);
}

std::string LastWriters::describe(const Write& write) const {
  return fmt::format("{} in cycle {}, at {}", agents_[write.agent], write.cycle,
                     assembly::locate_packet(program_, write.packet, write.layer));
}

std::string LastWriters::explain(int64_t address) const {
  History history;
  if (const auto dram = spaces_.find(owner_of(0, address)); dram != spaces_.end()) {
    dram->second.for_each({address, address + 1}, [&](Interval, const History& found) { history = found; });
  }
  if (history.last.agent < 0) return fmt::format("\n  nothing wrote address {:#x}", address);
  std::string text = fmt::format("\n  address {:#x} was last written by {}", address, describe(history.last));
  if (!history.distance) return text;
  const int64_t source = address + *history.distance;
  text += fmt::format("\n  it is a copy of address {:#x}, ", source);
  if (history.maker.agent >= 0) return text + "written by " + describe(history.maker);
  for (const DramRegion& region : program_.regions) {
    if (!region.is_writable() && region.range().contains({source, source + 1}))
      return text + fmt::format("in '{}'", region.name);
  }
  return text + "which nothing had written";
}

}  // namespace hexlane::sim

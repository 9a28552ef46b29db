#include "hw/model/quiet_stretches.h"

#include <algorithm>

namespace hexlane::model {
namespace {

bool starts_loop(const DecodedPacket& packet, int level) {
  return packet.branch && packet.branch->op == (level == 0 ? Op::kLoop0 : Op::kLoop1);
}

bool is_quiet(const DecodedPacket& packet) {
  if (packet.is_illegal || (packet.command && packet.command->op != Op::kWait)) return false;
  return !packet.branch || starts_loop(packet, 0) || starts_loop(packet, 1);
}

}  // namespace

QuietStretches::QuietStretches(std::span<const DecodedPacket> packets)
    : packets_(packets), ahead_(packets.size()) {
  const int64_t last = std::ssize(packets) - 1;
  Ahead next{.stop = last};
  next.loop_mark.fill(last);
  for (int64_t at = last; at >= 0; --at) {
    const DecodedPacket& packet = packets[at];
    next.cycles_before -= packet.interval;
    if (!is_quiet(packet)) next.stop = at;
    for (int level = 0; level < kHardwareLoops; ++level) {
      if (packet.ends_loop[level] || starts_loop(packet, level)) next.loop_mark[level] = at;
    }
    ahead_[at] = next;
  }
}

Cycle QuietStretches::from(int64_t packet, std::span<const HardwareLoop, kHardwareLoops> loops) const {
  const Ahead& ahead = ahead_[packet];
  Cycle cycles = cycles_between(packet, ahead.stop);
  Cycle most = kNever;
  for (int level = 0; level < kHardwareLoops; ++level) {
    const HardwareLoop& loop = loops[level];
    const int64_t end = ahead.loop_mark[level];
    if (loop.count < 2 || end >= ahead.stop || starts_loop(packets_[end], level)) continue;
    if (loop.start <= packet && ahead_[loop.start].stop == ahead.stop &&
        ahead_[loop.start].loop_mark[level] == end) {
      cycles += std::min<int64_t>(loop.count - 1, INT32_MAX) * cycles_between(loop.start, end + 1);
    } else {
      most = std::min(most, cycles_between(packet, end));
    }
  }
  return std::min(cycles, most);
}

}  // namespace hexlane::model

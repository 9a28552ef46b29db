#include "hw/export/stand_in.h"

namespace hexlane {

void StandIn::others_wrote(Interval range) {
  history_.update(range, [](Interval, History& history) { history.source = Source::kOthers; });
}

void StandIn::began_step() {
  const UnitCommand& command = recording_.steps.back().command;
  if (command.is_wait()) last_wait_ = step();
  if (command.is_signal()) signals_.push_back(step());
}

// Keeps the present step from starting before `earlier` has finished, and returns the step that is held
// back for that. It is a wait where there is one, so that a block which runs past its waits goes wrong.
int64_t StandIn::hold_back_for(int64_t earlier) {
  const auto hold = [&](int64_t held, int64_t after) {
    recording_.steps[held].after = std::max(recording_.steps[held].after, after);
    return held;
  };
  if (recording_.block == RtlBlock::kVector) return hold(step(), earlier + 1);
  if (earlier == kNoStep) return last_wait_ == kNoStep ? step() : last_wait_;
  const auto signal = std::ranges::upper_bound(signals_, earlier);
  if (signal == signals_.end()) return step();  // A race, on which the run will stop.
  return hold(last_wait_ > *signal ? last_wait_ : step(), signal - signals_.begin() + 1);
}

// A vector context has interlocks for its own accesses; the other units need a signal in between.
void StandIn::order_after_own(int64_t earlier) {
  if (recording_.block != RtlBlock::kVector) hold_back_for(earlier);
}

void StandIn::reads(Interval range, const std::function<std::span<const uint8_t>(Interval)>& fetch) {
  history_.update(range, [&](Interval part, History& history) {
    if (history.source == Source::kInitial) {
      append(recording_.memory, 0, part.begin, fetch(part));
    } else if (history.source == Source::kOthers) {
      append(recording_.updates, hold_back_for(std::max(history.read_in, history.written_in)), part.begin,
             fetch(part));
    } else {
      order_after_own(history.written_in);
    }
    history.source = Source::kHeld;
    history.read_in = step();
  });
}

void StandIn::writes(int64_t address, std::span<const uint8_t> bytes) {
  const Interval range{address, address + std::ssize(bytes)};
  history_.for_each(range, [&](Interval, const History& history) { order_after_own(history.read_in); });
  history_.assign(range, {.source = Source::kHeld, .written_in = step()});
  append(recording_.writes, step(), address, bytes);
}

void StandIn::append(std::vector<Recording::Data>& lines, int64_t step, int64_t address,
                     std::span<const uint8_t> bytes) {
  constexpr int64_t kLineBytes = untimed::WriteList::kPieceBytes;
  const auto continues = [&](const Recording::Data& line) {
    return line.step == step && line.place + std::ssize(line.bytes) == address &&
           std::ssize(line.bytes) < kLineBytes;
  };
  while (!bytes.empty()) {
    if (lines.empty() || !continues(lines.back())) {
      lines.push_back({step, address});
      bytes_recorded_ += sizeof(Recording::Data);
    }
    Bytes& line = lines.back().bytes;
    const int64_t count = std::min<int64_t>(std::ssize(bytes), kLineBytes - std::ssize(line));
    line.insert(line.end(), bytes.begin(), bytes.begin() + count);
    bytes = bytes.subspan(count);
    address += count;
    bytes_recorded_ += count;
  }
}

}  // namespace hexlane

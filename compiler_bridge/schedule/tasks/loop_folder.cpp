#include "compiler_bridge/schedule/tasks/loop_folder.h"

#include "compiler_bridge/kernels/builder/operation.h"

namespace hexlane::schedule {
namespace {

// One counter is left for the loops within a tile.
constexpr int kDeepestFold = kernels::kMaxLoopCounters - 1;

void add_iterations(const Loop& loop, int64_t first, int64_t count) {
  for (int64_t at = first; at < first + count; ++at) loop.add_iteration(at);
}

void add_trip(const Loop& loop, int64_t first, int64_t length) {
  loop.begin_trip();
  add_iterations(loop, first, length);
}

std::optional<std::vector<Tap>> taps_in_a_loop(std::span<const Tap> first, std::span<const Tap> second,
                                               int64_t trips) {
  if (first.size() != second.size()) return std::nullopt;
  std::vector<Tap> looped(first.begin(), first.end());
  for (size_t at = 0; at < looped.size(); ++at) {
    Tap& tap = looped[at];
    const Tap& next = second[at];
    const Tap::Trips loop{trips, next.count - tap.count, next.copy.source - tap.copy.source,
                          next.copy.destination - tap.copy.destination};
    if (next.token != tap.token || next.loops != tap.loops || next.copy.axes != tap.copy.axes ||
        next.copy.run_bytes != tap.copy.run_bytes || !fits_int32(loop.source) ||
        !fits_int32(loop.destination))
      return std::nullopt;
    tap.loops.push_back(loop);
  }
  return looped;
}

}  // namespace

void LoopFolder::add(const Loop& loop, Interval iterations) {
  while (depth_ < kDeepestFold && iterations.size() >= kLeastTrips * loop.period) {
    ++depth_;
    iterations.begin = try_to_fold(loop, iterations);
    --depth_;
  }
  add_iterations(loop, iterations.begin, iterations.size());
}

int64_t LoopFolder::try_to_fold(const Loop& loop, Interval iterations) {
  const std::vector<Access> accesses = is_muted_ ? std::vector<Access>{} : loop.accesses(iterations);
  tasks_.clear_the_way(accesses);
  loop.begin_trip();
  const Shape phase = loop.phase();
  for (int64_t length = loop.period; length * kLeastTrips <= iterations.size(); length += loop.period) {
    add_iterations(loop, iterations.begin + length - loop.period, loop.period);
    if (loop.phase() != phase) continue;
    const int64_t trips = iterations.size() / length - 1;
    if (!is_muted_) return fold(loop, iterations.begin + length, length, trips, accesses);
    add_trip(loop, iterations.begin + trips * length, length);
    return iterations.begin + (trips + 1) * length;
  }
  const int64_t done = iterations.size() / kLeastTrips / loop.period * loop.period;
  add_iterations(loop, iterations.begin + done, iterations.size() - done);
  return iterations.end;
}

int64_t LoopFolder::fold(const Loop& loop, int64_t first, int64_t length, int64_t trips,
                         std::span<const Access> accesses) {
  const Shape phase = loop.phase();
  std::array<TaskGraph::Mark, 2> marks;
  std::array<size_t, 2> taps_before{};
  bool comes_round = true;
  for (size_t trip = 0; trip < 2; ++trip) {
    marks[trip] = tasks_.mark();
    taps_before[trip] = taps_.size();
    add_trip(loop, first + static_cast<int64_t>(trip) * length, length);
    comes_round = comes_round && loop.phase() == phase;
  }
  const std::span<const Tap> all = taps_;
  const auto taps =
      taps_in_a_loop(all.first(taps_before[1]).subspan(taps_before[0]), all.subspan(taps_before[1]), trips);
  if (!comes_round || !taps ||
      !tasks_.repeat(marks[0], marks[1], trips, accesses, kernels::kMaxLoopCounters + 1 - depth_))
    return first + 2 * length;
  taps_.resize(taps_before[0]);
  taps_.insert(taps_.end(), taps->begin(), taps->end());
  is_muted_ = true;
  add_trip(loop, first + (trips - 1) * length, length);
  is_muted_ = false;
  return first + trips * length;
}

}  // namespace hexlane::schedule

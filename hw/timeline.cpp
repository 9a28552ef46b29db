#include "hw/timeline.h"

#include <algorithm>

namespace hexlane {
namespace {

// Less than a round trip to DRAM, a rate says more about bursts than about bandwidth.
constexpr int kLeastSampleShift = 7;

}  // namespace

int64_t peak_between(const std::map<Cycle, int64_t>& live, Cycle begin, Cycle end) {
  auto change = live.upper_bound(begin);
  int64_t peak = change == live.begin() || begin == end ? 0 : std::prev(change)->second;
  for (; change != live.end() && change->first < end; ++change) peak = std::max(peak, change->second);
  return peak;
}

void Timeline::add_stall(int track, Stall cause, Interval cycles) {
  if (options_.has_stalls) add_slice(tracks_[track].stalls, static_cast<int>(cause), cycles);
}

void Timeline::add_slice(std::vector<Slice>& slices, int label, Interval cycles) {
  const Cycle begin = std::max(cycles.begin, slices.empty() ? options_.window.begin : slices.back().end);
  const Cycle end = std::min(cycles.end, options_.window.end);
  if (end <= begin) return;
  const Slice next{begin, end, end - begin, label};
  if (!slices.empty() && join(slices.back(), next)) return;
  slices.push_back(next);
  ++slices_;
  // Each row keeps at least one, however coarse it gets.
  while (slices_ > options_.most_slices + 2 * tracks_.size()) coarsen();
}

bool Timeline::join(Slice& last, const Slice& next) const {
  if (next.begin - last.end >= resolution_) return false;
  if (last.label != next.label) {
    if (last.end - last.begin >= resolution_) return false;
    if (next.filled > last.filled) last.label = next.label;
  }
  last.end = next.end;
  last.filled += next.filled;
  return true;
}

void Timeline::coarsen() {
  resolution_ *= 2;
  slices_ = 0;
  for (Track& track : tracks_) {
    for (std::vector<Slice>* slices : {&track.work, &track.stalls}) {
      size_t kept = 0;
      for (const Slice& slice : *slices) {
        if (kept == 0 || !join((*slices)[kept - 1], slice)) (*slices)[kept++] = slice;
      }
      slices->resize(kept);
      slices_ += kept;
    }
  }
}

Counts& Timeline::sample_at(Cycle cycle) {
  const auto offset = static_cast<size_t>(cycle - options_.window.begin);
  for (; sample_shift_ < kLeastSampleShift || (offset >> sample_shift_) >= options_.most_samples;
       ++sample_shift_) {
    std::vector<Counts> halved((samples_.size() + 1) / 2);
    for (size_t at = 0; at < samples_.size(); ++at) halved[at / 2] += samples_[at];
    samples_ = std::move(halved);
  }
  const size_t at = offset >> sample_shift_;
  if (at >= samples_.size()) samples_.resize(at + 1);
  return samples_[at];
}

void Timeline::add_counts(Cycle cycle, const Counts& counts) {
  if (cycle >= options_.window.begin && cycle < options_.window.end) sample_at(cycle) += counts;
}

void Timeline::end_at(Cycle cycle) {
  options_.window.end = std::clamp(cycle, options_.window.begin, options_.window.end);
  if (options_.window.size() > 0) sample_at(options_.window.end - 1);
}

void Timeline::add_core_occupancy(const std::map<Cycle, int64_t>& live_bytes) {
  std::vector<int64_t>& peaks = tcm_peaks_.emplace_back(samples_.size());
  Cycle begin = options_.window.begin;
  for (int64_t& peak : peaks) {
    peak = peak_between(live_bytes, begin, begin + sample_cycles());
    begin += sample_cycles();
  }
}

}  // namespace hexlane

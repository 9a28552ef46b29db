#include "hw/model/sync.h"

#include <utility>

#include "isa/support/text.h"

namespace hexlane::model {
namespace {

// A wait for a signal older than these is treated as a wait for the oldest of them.
constexpr size_t kSignalsKept = 1 << 16;

}  // namespace

void check_order(const Run& run, std::string_view target, const Signal& last, const Signal& next) {
  if ((*next.clock)[last.agent] >= (*last.clock)[last.agent]) return;
  throw LocatedFault(fmt::format("race on {}: no token orders these\n  {} at {}\n  {} at {}", target,
                                 run.agent_names[last.agent], run.describe(last.packet, last.layer),
                                 run.agent_names[next.agent], run.describe(next.packet, next.layer)));
}

void Tokens::post(int token, Signal signal) {
  Token& state = tokens_[token];
  if (!state.recent.empty() && state.recent.back().agent != signal.agent) {
    check_order(run_, fmt::format("token t{}", token), state.recent.back(), signal);
  }
  signal.seen_at += run_.machine.sync.token_latency;
  ++state.count;
  std::erase_if(state.waiters, [&](const auto& waiter) {
    if (waiter.second <= state.count) waiter.first->wake(signal.seen_at);
    return waiter.second <= state.count;
  });
  state.recent.push_back(std::move(signal));
  if (state.recent.size() > kSignalsKept) state.recent.pop_front();
  run_.fire_taps(core_, token, state.count);
}

const Signal* Tokens::await(int token, int64_t count, Agent& waiter) {
  static const Signal from_the_start{0, nullptr, -1, -1, kNoLayer};
  Token& state = tokens_[token];
  if (count <= 0) return &from_the_start;
  if (count <= state.count)
    return &state.recent[std::max<int64_t>(0, std::ssize(state.recent) - 1 - (state.count - count))];
  const std::pair entry(&waiter, count);
  if (std::ranges::find(state.waiters, entry) == state.waiters.end()) state.waiters.push_back(entry);
  return nullptr;
}

std::string Tokens::describe_wait(int token, int64_t count) const {
  const Token& state = tokens_[token];
  const std::string progress =
      state.recent.empty()
          ? "nothing has signalled it"
          : fmt::format("{} has brought it to {}", run_.agent_names[state.recent.back().agent], state.count);
  return fmt::format("waits for token t{} to reach {} ({})", token, count, progress);
}

Barrier::Barrier(Run& run) : run_(run) {
  for (const Entry& entry : run.program.entries) arrived_[entry.core] = nullptr;
}

int64_t Barrier::arrive(Agent& agent, Signal signal) {
  Signal& latest = latest_.try_emplace(agent.core(), signal).first->second;
  check_order(run_, "the barrier, which takes one thread of each core", std::exchange(latest, signal),
              signal);
  arrived_[agent.core()] = &agent;
  advance_to(clock_, *signal.clock);
  if (signal.seen_at >= last_arrival_.seen_at) last_arrival_ = std::move(signal);
  if (std::ranges::any_of(arrived_, [](const auto& core) { return core.second == nullptr; })) return round_;
  opened_ = last_arrival_;
  opened_.seen_at += run_.machine.sync.barrier_latency;
  opened_.clock = std::make_shared<VectorClock>(clock_);
  for (auto& [core, thread] : arrived_) std::exchange(thread, nullptr)->wake(opened_.seen_at);
  return round_++;
}

std::string Barrier::describe_wait() const {
  std::vector<std::string> missing;
  for (const auto& [core, thread] : arrived_) {
    if (thread == nullptr) missing.push_back(std::to_string(core));
  }
  return fmt::format("waits at the barrier for core {}", join(missing, ", "));
}

}  // namespace hexlane::model

#include "hw/stress/generator.h"

#include <numeric>

#include "hw/stress/works.h"

namespace hexlane::stress {
namespace {

constexpr int64_t kPressedCycles = 1500;
constexpr int64_t kBackgroundCycles = 300;
constexpr int64_t kMostContexts = 4;

std::vector<int> shuffled_numbers(Dice& dice, int64_t first, int64_t end) {
  std::vector<int> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  dice.shuffle(numbers);
  return numbers;
}

// Some of the threads that have contexts, and perhaps one that has none.
std::vector<int> choose_working_threads(const Machine& machine, Dice& dice, bool are_pressed) {
  const int64_t contexts = std::min(machine.vector.contexts, machine.scalar.threads);
  std::vector<int> threads = shuffled_numbers(dice, 0, contexts);
  threads.resize(are_pressed && dice.chance(0.8) ? std::min(contexts, kMostContexts) : 1);
  if (contexts < machine.scalar.threads && dice.chance(0.3))
    threads.push_back(static_cast<int>(dice.between(contexts, machine.scalar.threads - 1)));
  return threads;
}

// A unit mostly has a thread to itself, which keeps it busy. Otherwise its commands share packets with
// vector instructions, and hold them up.
std::map<Actor, Role> cast_roles(const Machine& machine, Dice& dice, const std::vector<int>& working) {
  std::vector<int> spare = shuffled_numbers(dice, 0, machine.scalar.threads);
  std::erase_if(spare, [&](int thread) { return std::ranges::count(working, thread) > 0; });
  const auto sender = [&] {
    if (spare.empty() || dice.chance(0.25)) return dice.pick(working);
    std::ranges::rotate(spare, spare.begin() + 1);
    return spare.front();
  };
  std::map<Actor, Role> roles;
  for (int thread = 0; thread < machine.scalar.threads; ++thread)
    roles[{Actor::Kind::kThread, thread}] = {thread};
  roles[{Actor::Kind::kMatrix}] = {sender()};
  for (int engine = 0; engine < machine.dma.engines; ++engine)
    roles[{Actor::Kind::kDma, engine}] = {sender()};
  const std::vector<int> tokens = shuffled_numbers(dice, 0, kTokens);
  size_t next = 0;
  for (auto& [actor, role] : roles) role.token = tokens.at(next++);
  return roles;
}

struct Strand {
  std::unique_ptr<Work> work;
  int64_t budget;
  int64_t cycles = 0;

  double progress() const { return static_cast<double>(cycles) / static_cast<double>(budget); }
};

void draw_core(const Machine& machine, const Repertoire& repertoire, Dice& dice, Draft& draft) {
  const std::vector<int> working =
      choose_working_threads(machine, dice, repertoire.is_pressed(RtlBlock::kVector));
  const int64_t core = std::ssize(draft.cores);
  const std::map<Actor, Role>& roles = draft.cores.emplace_back(cast_roles(machine, dice, working));
  Workspace space(machine, repertoire, dice, draft, core);
  std::vector<Strand> strands;
  const auto add = [&](RtlBlock unit, const std::function<std::unique_ptr<Work>()>& make) {
    const bool is_pressed = repertoire.is_pressed(unit);
    if (!is_pressed && dice.chance(0.5)) return;
    if (auto work = make())
      strands.push_back({std::move(work), is_pressed ? kPressedCycles : kBackgroundCycles});
    space.end_group();
  };
  for (const int thread : working) add(RtlBlock::kVector, [&] { return make_thread_work(space, thread); });
  if (!repertoire.drawn_for(RtlBlock::kMatrix).empty())
    add(RtlBlock::kMatrix, [&] { return make_matrix_work(space); });
  const int feeder = roles.at({Actor::Kind::kDma, 0}).thread;
  if (!repertoire.drawn_for(RtlBlock::kDma).empty())
    add(RtlBlock::kDma, [&] { return make_dma_work(space, {feeder, feeder, working.front()}); });
  // The order of the steps follows their times, so that a wait is seldom for something far ahead.
  while (!strands.empty()) {
    Strand& behind = *std::ranges::min_element(strands, {}, &Strand::progress);
    if (behind.progress() >= 1) break;
    behind.cycles += behind.work->draw();
    space.end_group();
  }
  space.finish();
}

}  // namespace

Draft draw_program(const Machine& machine, const Repertoire& repertoire, Dice& dice) {
  Draft draft;
  for (int64_t cores = dice.between(1, std::min(machine.cores, kMostCores)); cores > 0; --cores)
    draw_core(machine, repertoire, dice, draft);
  return draft;
}

}  // namespace hexlane::stress

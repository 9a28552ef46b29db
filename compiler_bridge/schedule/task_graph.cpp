#include "compiler_bridge/schedule/task_graph.h"

namespace hexlane::schedule {

TaskGraph::TaskGraph(const Machine& machine)
    : machine_(machine),
      contexts_(static_cast<int>(machine.vector.contexts)),
      workers_(contexts_ + 1 + static_cast<int>(machine.dma.engines)),
      fence_(workers_),
      known_(workers_, Counts(workers_)),
      implied_(workers_),
      streams_(machine.scalar.threads),
      plan_(workers_) {}

// Threads without a vector context drive the queues. If there are too few they share, which cannot
// deadlock, because no task comes in a stream before one that it depends on.
int TaskGraph::thread_of(int worker) const {
  return worker < contexts_ ? worker : std::min(worker, static_cast<int>(machine_.scalar.threads) - 1);
}

Step TaskGraph::synchronise(int worker, int layer, bool waits, int token, Shape count) const {
  Op op = waits ? Op::kWait : Op::kSignal;
  if (worker == matrix()) op = waits ? Op::kMxWait : Op::kMxSignal;
  if (worker > matrix()) op = waits ? Op::kDmaWait : Op::kDmaSignal;
  return {op, layer, std::max(0, worker - engine(0)), token, std::move(count)};
}

TaskGraph::Counts TaskGraph::record_uses(int worker, const Task& task) {
  const auto number = static_cast<int32_t>(implied_[worker].size() + 1);
  const std::vector<Interval> reads = intervals_of(task.reads);
  const std::vector<Interval> writes = intervals_of(task.writes);
  Counts needed = task.waits_for_fence ? fence_ : Counts(workers_);
  const auto need = [&](int other, int32_t count) { needed[other] = std::max(needed[other], count); };
  for (const Interval range : writes) {
    uses_.for_each(range, [&](Interval, const Uses& uses) {
      // A unit's own writes land in order.
      if (uses.writer != worker) need(uses.writer, uses.written_by);
      for (int reader = 0; reader < std::ssize(uses.read_by); ++reader) need(reader, uses.read_by[reader]);
    });
  }
  for (const Interval range : reads) {
    uses_.update(range, [&](Interval, Uses& uses) {
      need(uses.writer, uses.written_by);
      uses.read_by.resize(workers_);
      uses.read_by[worker] = number;
    });
  }
  for (const Interval range : writes) uses_.assign(range, {worker, number, {}});
  return needed;
}

void TaskGraph::set_fence() {
  std::ranges::transform(implied_, fence_.begin(),
                         [](const auto& tasks) { return static_cast<int32_t>(tasks.size()); });
}

int64_t TaskGraph::add(int worker, Task task) {
  const Counts needed = record_uses(worker, task);
  Counts& known = known_[worker];
  std::vector<Step> stream;
  const auto signal_of = [&](int other) -> const Counts& { return implied_[other][needed[other] - 1]; };
  std::vector<int> missing;
  for (int other = 0; other < workers_; ++other) {
    if (needed[other] > known[other]) missing.push_back(other);
  }
  PlannedTask& planned = plan_[worker].emplace_back(PlannedTask{task.effort});
  for (const int other : missing) {
    if (std::ranges::any_of(
            missing, [&](int third) { return third != other && signal_of(third)[other] >= needed[other]; }))
      continue;
    stream.push_back(synchronise(worker, task.layer, true, other, {needed[other]}));
    planned.waits.emplace_back(other, needed[other]);
    std::ranges::transform(known, signal_of(other), known.begin(),
                           [](int32_t a, int32_t b) { return std::max(a, b); });
  }
  for (Step& step : task.steps) {
    step.engine = std::max(0, worker - engine(0));
    stream.push_back(std::move(step));
  }
  stream.push_back(synchronise(worker, task.layer, false, worker, {}));

  const auto count = static_cast<int32_t>(implied_[worker].size() + 1);
  implied_[worker].emplace_back(known)[worker] = count;
  // A thread finishes each task before the next; the other units are pipelines.
  if (worker < contexts_) known[worker] = count;
  append(worker, std::move(stream));
  return count;
}

void TaskGraph::release_oldest() {
  HeldBack& task = held_back_.front();
  std::ranges::move(task.steps, std::back_inserter(streams_[thread_of(task.worker)]));
  held_back_.pop_front();
}

// A thread that stalls on the second engine's full queue sends no loads, and prefetching would stop. So loads
// overtake the tasks that they do not depend on, by up to half a queue.
void TaskGraph::append(int worker, std::vector<Step> steps) {
  const int loader = engine(0);
  if (worker == loader + 1 && thread_of(worker) == thread_of(loader) &&
      thread_of(matrix()) != thread_of(loader)) {
    held_back_.push_back(
        {worker, static_cast<int32_t>(implied_[worker].size()), load_steps_, std::move(steps)});
    return;
  }
  if (worker == loader) {
    load_steps_ += std::ssize(steps);
    const auto is_due = [&](const HeldBack& task) {
      return task.count <= known_[loader][task.worker] ||
             2 * (load_steps_ - task.load_steps_before) > machine_.dma.queue_depth;
    };
    while (!held_back_.empty() && is_due(held_back_.front())) release_oldest();
  }
  std::ranges::move(steps, std::back_inserter(streams_[thread_of(worker)]));
}

std::vector<std::vector<Step>> TaskGraph::take_streams() {
  while (!held_back_.empty()) release_oldest();
  return std::move(streams_);
}

}  // namespace hexlane::schedule

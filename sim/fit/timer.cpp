#include "sim/fit/timer.h"

#include "isa/support/digest.h"
#include "isa/support/error.h"
#include "isa/support/interruption.h"
#include "sim/sweep/workers.h"

namespace hexlane::sim::fit {
namespace {

// The trials that come to the same work.
struct TimingJob {
  std::string key;
  size_t model = 0;
  Machine machine;
  std::vector<size_t> trials;
};

bool holds_cycles(const Json& figures, Effort effort) {
  const auto has = [&](const char* name) { return figures.contains(name) && figures[name].is_number(); };
  return has("estimated_cycles") && (effort == Effort::kCompile || has("cycles"));
}

}  // namespace

Timer::Timer(const Measurements& data, const FitOptions& options)
    : data_(data), options_(options), cache_(options.workers.cache) {
  contents_.reserve(data.models.size());
  for (const SweepFile& sweep : data.models) contents_.emplace_back(sweep, sweep.models[0]);
}

std::vector<Timing> Timer::time(const std::vector<Trial>& trials, Effort effort,
                                const std::string& stage) const {
  std::vector<Timing> timings(trials.size());
  SweepProgress progress{.total = std::ssize(trials)};
  const auto settle = [&](size_t trial, const Machine& machine, const Json& figures) {
    const double cycles_per_ms = 1000 * machine.clock_mhz;
    timings[trial].run_ms = figures.value("cycles", 0.0) / cycles_per_ms;
    timings[trial].estimated_ms = figures.value("estimated_cycles", 0.0) / cycles_per_ms;
    ++progress.done;
  };
  std::vector<TimingJob> jobs;
  std::map<std::string, size_t> job_of_key;
  for (size_t trial = 0; trial < trials.size(); ++trial) {
    Interruptible::poll();
    const Measurement& row = data_.rows[trials[trial].row];
    Machine machine;
    try {
      machine = load_machine(data_.configs[row.config].source, trials[trial].settings);
    } catch (const InputError& error) {
      timings[trial].failure = error.what();
      ++progress.done;
      continue;
    }
    timings[trial].launch_ms = std::exchange(machine.launch_us, 0) / 1000;  // It changes no cycle.
    const std::string key = digest({contents_[row.model].key({}, machine), "cycles"});
    if (const Json figures = cache_.read(key); holds_cycles(figures, effort)) {
      settle(trial, machine, figures);
      ++progress.cached;
      continue;
    }
    const auto [entry, is_new] = job_of_key.emplace(key, jobs.size());
    if (is_new) jobs.push_back({key, row.model, machine});
    jobs[entry->second].trials.push_back(trial);
  }
  const auto show_progress = [&] {
    if (options_.progress) options_.progress(stage, progress);
  };
  const auto make_job = [&](size_t number) {
    Json job = contents_[jobs[number].model].job({}, jobs[number].machine);
    job["only"] = effort == Effort::kCompile ? "estimate" : "cycles";
    return job;
  };
  show_progress();
  run_jobs(options_.workers, jobs.size(), make_job, [&](size_t number, const Json& answer) {
    const TimingJob& job = jobs.at(number);
    contents_[job.model].check_unchanged();
    if (answer.contains("metrics")) cache_.keep(job.key, answer["metrics"]);
    for (const size_t trial : job.trials) {
      settle(trial, job.machine, answer.value("metrics", Json::object()));
      timings[trial].failure = answer.value("reason", "");
    }
    show_progress();
  });
  return timings;
}

std::vector<Timing> Timer::simulate(const std::vector<Trial>& trials, const std::string& stage) const {
  std::vector<Timing> timings = time(trials, Effort::kSimulate, stage);
  for (size_t trial = 0; trial < trials.size(); ++trial) {
    if (!timings[trial].failure.empty())
      refuse("{}:{}: {}", data_.file, data_.rows[trials[trial].row].line, timings[trial].failure);
  }
  return timings;
}

std::vector<Trial> trials_at(const Measurements& data, const Numbers& numbers, const Point& point) {
  std::vector<Trial> trials(data.rows.size());
  for (size_t row = 0; row < trials.size(); ++row)
    trials[row] = {row, settings_at(data, numbers, point, data.rows[row].config)};
  return trials;
}

}  // namespace hexlane::sim::fit

#include "sim/sweep/sweep.h"

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "sim/built_in/version.h"
#include "sim/pages/pages.h"
#include "sim/sweep/jobs.h"
#include "sim/sweep/result_cache.h"
#include "sim/sweep/tables.h"
#include "sim/sweep/workers.h"

namespace hexlane::sim {
namespace {

// Row r is model r % models at point r / models.
class RowMaker {
 public:
  RowMaker(const SweepOptions& options, const SweepFile& sweep, const std::vector<SweepPoint>& points)
      : options_(options), sweep_(sweep), points_(points), cache_(options.cache) {
    contents_.reserve(sweep.models.size());
    for (const SweptModel& model : sweep.models) contents_.emplace_back(sweep, model);
    rows_.resize(points.size() * contents_.size());
    progress_.total = std::ssize(rows_);
  }

  Json make() {
    for (size_t row = 0; row < rows_.size(); ++row) settle_or_queue(row);
    report_progress();
    const auto make_job = [&](size_t number) {
      const Job& job = jobs_[number];
      return contents_of(job.rows[0]).job(point_of(job.rows[0]), job.machine);
    };
    run_jobs(options_, jobs_.size(), make_job,
             [&](size_t number, const Json& answer) { take(jobs_.at(number), answer); });
    return std::move(rows_);
  }

  const SweepProgress& progress() const { return progress_; }

 private:
  struct Job {
    std::string key;
    Machine machine;
    std::vector<size_t> rows;  // Several, where points come to the same.
  };

  const SweepPoint& point_of(size_t row) const { return points_[row / contents_.size()]; }
  const SweptModel& model_of(size_t row) const { return sweep_.models[row % contents_.size()]; }
  const ModelContents& contents_of(size_t row) const { return contents_[row % contents_.size()]; }

  // A model's own toolchain makes another point of it.
  SweepPoint point_for(size_t row) const {
    SweepPoint point = point_of(row);
    if (const std::string& toolchain = model_of(row).toolchain; point.machine && !toolchain.empty()) {
      point.machine = sweep_.machine_at(point.choices, toolchain);
      point.choices["toolchain"] = toolchain;
    }
    return point;
  }

  void settle(size_t row, const Json& answer) {
    rows_[row] = make_row(sweep_, row / contents_.size(), point_for(row), model_of(row).name,
                          contents_of(row).precision_at(point_of(row)), answer);
    ++progress_.done;
  }

  void settle_or_queue(size_t row) {
    const SweepPoint point = point_for(row);
    if (!point.machine) {
      settle(row, {});
      return;
    }
    const std::string key = contents_of(row).key(point, *point.machine);
    if (const auto figures = cache_.find(key)) {
      settle(row, {{"metrics", *figures}});
      ++progress_.cached;
      return;
    }
    const auto [entry, is_new] = job_of_key_.emplace(key, jobs_.size());
    if (is_new) jobs_.push_back({key, *point.machine});
    jobs_[entry->second].rows.push_back(row);
  }

  // A failure is not kept, since its cause may be the host's or the command's, and may pass.
  void take(const Job& job, const Json& answer) {
    contents_of(job.rows[0]).check_unchanged();
    if (answer.contains("metrics")) cache_.keep(job.key, answer["metrics"]);
    for (const size_t row : job.rows) settle(row, answer);
    report_progress();
  }

  void report_progress() const {
    if (options_.progress) options_.progress(progress_);
  }

  const SweepOptions& options_;
  const SweepFile& sweep_;
  const std::vector<SweepPoint>& points_;
  ResultCache cache_;
  std::vector<ModelContents> contents_;
  std::vector<Job> jobs_;
  std::map<std::string, size_t> job_of_key_;
  std::vector<Json> rows_;
  SweepProgress progress_;
};

}  // namespace

Json run_sweep(const SweepOptions& options) {
  const SweepFile sweep =
      parse_sweep(options.text ? *options.text : read_text_file(options.file), options.file);
  const Expansion expansion = at_place(options.file, [&] { return expand(sweep); });
  RowMaker maker(options, sweep, expansion.points);
  // Only now, since a refusal while points are expanded would pass for one point's failure.
  FileClaims::outputs("--out", options.out, {"results.html", "scores.csv", "results.csv"});
  Json rows = maker.make();
  for (size_t model = 0; model < sweep.models.size(); ++model)
    mark_pareto_front(rows, model, sweep.models.size());
  Json scores = make_scores(sweep, expansion.points, rows);
  mark_pareto_front(scores, 0, 1);

  Json results{{"schema", kSweepSchema}, {"version", version()}, {"name", Path(options.file).filename()},
               {"fixed", sweep.fixed},   {"keys", sweep.keys},   {"ruled_out", expansion.ruled_out}};
  if (sweep.sample) results["sample"] = sweep.sample->count;
  for (const Constraint& constraint : sweep.constraints) results["constraints"].push_back(constraint.text());
  for (const SweptModel& model : sweep.models) {
    results["models"].push_back({{"name", model.name}, {"weight", model.weight}, {"options", model.options}});
    if (!model.toolchain.empty()) results["models"].back()["options"]["toolchain"] = model.toolchain;
  }
  results["rows"] = std::move(rows);
  results["scores"] = std::move(scores);
  if (!options.out.empty()) {
    FileBatch files(options.out);
    files.add(options.out + "/results.html", format_sweep_page(results));
    files.add(options.out + "/scores.csv", format_csv(results["scores"]));
    files.add(options.out + "/results.csv", format_csv(results["rows"]));
    files.commit();
  }
  results["cached"] = maker.progress().cached;
  return results;
}

}  // namespace hexlane::sim

#include "hw/stress/campaign.h"

#include <ctime>
#include <filesystem>
#include <fstream>

#include "hw/simulator/simulate.h"
#include "hw/stress/generator.h"
#include "hw/stress/listing.h"
#include "hw/stress/shrink.h"
#include "isa/assembly/assembler.h"
#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::stress {
namespace {

constexpr int64_t kMostShrinkingRuns = 600;
constexpr int64_t kMostShrinkingSeconds = 60;
constexpr Cycle kMostModelCycles = 1'000'000'000;

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=.,/:").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string as_comment(const std::string& text) {
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines += fmt::format("# {}\n", line);
  return lines;
}

struct Verdict {
  Cycle cycles = 0;
  std::optional<std::string> failure;
};

// One program, and all else that decides how its run goes. What runs is the text of its file.
class Trial {
 public:
  Trial(const Machine& machine, const Options& options, int64_t number)
      : machine_(machine), options_(options), number_(number), rtl_(options.rtl) {
    const std::filesystem::path name = fmt::format("stress-{}-{}.s", options.seed, number);
    file_ = std::filesystem::absolute(options.folder / name).lexically_normal();
  }

  void draw(const Repertoire& repertoire) {
    Dice dice(random_word(options_.seed, number_));
    rtl_.seed = dice.bits(20);
    const double back_pressure = dice.pick({0.0, 0.0, 0.05, 0.2, 0.5, 0.75});
    if (options_.varies_back_pressure) rtl_.back_pressure = back_pressure;
    draft_ = draw_program(machine_, repertoire, dice);
  }

  // Every program has to pass this. It also sets the time after which RTL that never ends is stopped.
  Statistics run_on_model() {
    try {
      Statistics statistics = simulate_model(program());
      const double slowdown = 1 / ((1 - rtl_.back_pressure) * (1 - rtl_.back_pressure));
      const double limit = static_cast<double>(statistics.cycles + 10'000) * 50 * slowdown;
      max_cycles_ = round_up(static_cast<Cycle>(std::min<double>(limit, kMostModelCycles)), 100'000);
      return statistics;
    } catch (const std::runtime_error& error) {
      save();
      throw std::logic_error(fmt::format("{} is not a legal program: {}", file_, error.what()));
    }
  }

  Verdict run_in_lock_step() const {
    try {
      const SimulationOptions settings{.strict = true, .max_cycles = max_cycles_, .rtl = rtl_};
      return {simulate(program(), machine_, {}, settings).statistics.cycles};
    } catch (const Fault& error) {
      return {.failure = error.what()};
    } catch (const std::logic_error& error) {
      return {.failure = fmt::format("internal error, please report it: {}", error.what())};
    }
  }

  Failure shrink_and_save(const std::string& message) {
    Failure failure{.message = message, .packets_before_shrinking = std::ssize(program().packets)};
    rtl_.coverage.clear();
    save();  // In case the user cannot wait.
    int64_t runs = 0;
    const std::clock_t start = std::clock();
    const auto is_spent = [&] {
      return runs >= kMostShrinkingRuns || std::clock() - start > kMostShrinkingSeconds * CLOCKS_PER_SEC;
    };
    const auto fails = [&](const Trial& trial) {
      if (!trial.is_legal()) return false;
      ++runs;
      const std::optional<std::string> found = trial.run_in_lock_step().failure;
      failure.message = found.value_or(failure.message);
      return found.has_value();
    };
    const auto drop_back_pressure = [&] {
      Trial calm = *this;
      calm.rtl_.back_pressure = 0;
      if (rtl_.back_pressure > 0 && fails(calm)) rtl_.back_pressure = 0;
    };
    drop_back_pressure();
    std::string listing = write_listing(draft_);
    const auto still_fails = [&](const Draft& smaller) {
      Trial trial = *this;
      trial.draft_ = smaller;
      std::string shorter = write_listing(smaller);
      if (shorter != listing && !fails(trial)) return false;
      listing = std::move(shorter);
      return true;
    };
    draft_ = shrink(draft_, still_fails, is_spent);
    drop_back_pressure();
    failure.command = command();
    failure.packets = std::ssize(program().packets);
    save("\n" + as_comment("It fails with:\n" + failure.message));
    return failure;
  }

  Program program() const { return assemble(text(), file_, machine_); }
  void save(const std::string& footer = "") const {
    FileClaims::output("--out", file_);
    write_file(file_, text() + footer);
  }

 private:
  Statistics simulate_model(const Program& code) const {
    return simulate(code, machine_, {}, {.profile = true, .max_cycles = kMostModelCycles}).statistics;
  }

  // Taking something out can leave, say, a store with no product before it.
  bool is_legal() const {
    try {
      simulate_model(program());
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  std::string command() const {
    std::vector<std::string> words{"hexlane", "run", file_};
    words.insert(words.end(), options_.machine_arguments.begin(), options_.machine_arguments.end());
    std::ranges::transform(words, words.begin(), shell_word);
    if (options_.model_only) return join(words, " ");
    std::vector<std::string> blocks;
    std::ranges::transform(rtl_.blocks, std::back_inserter(blocks),
                           [](RtlBlock block) { return std::string(name_of(block)); });
    return fmt::format("{} --rtl {} --back-pressure {} --seed {} --max-cycles {}", join(words, " "),
                       join(blocks, ","), rtl_.back_pressure, rtl_.seed, max_cycles_);
  }

  std::string text() const {
    return as_comment(fmt::format("{}\nFrom program {} of `hexlane rtl stress --seed {}`.", command(),
                                  number_, options_.seed)) +
           write_listing(draft_);
  }

  const Machine& machine_;
  const Options& options_;
  int64_t number_;
  RtlOptions rtl_;
  std::string file_;
  Draft draft_;
  Cycle max_cycles_ = kMostModelCycles;
};

void note_reached(const Program& program, const Statistics& statistics, std::set<Op>& reached) {
  for (const ThreadProfile& thread : statistics.profiles) {
    for (size_t at = 0; at < std::min(thread.packets.size(), program.packets.size()); ++at) {
      if (thread.packets[at].executions == 0) continue;
      for (const Instruction& instruction : program.packets[at].instructions) reached.insert(instruction.op);
    }
  }
}

// A run leaves its own counts in the file, even one that fails.
void sum_coverage(const std::string& file, std::optional<Coverage>& sum) {
  if (!sum || !std::filesystem::exists(file)) return;
  std::ifstream counts(file);  // read_file would take it for an input.
  sum->add(std::string(std::istreambuf_iterator<char>(counts), {}));
  write_file(file, sum->text());
}

}  // namespace

Outcome run_campaign(const Machine& machine, const Options& options) {
  const Repertoire repertoire(options.rtl.blocks, options.rtl.sources, options.opcodes);
  FileBatch().add(options.folder + "/stress.s", "");  // Refuses now a folder that could not take a failure.
  Outcome outcome;
  for (const RtlBlock block : options.rtl.blocks) outcome.drawn[block] = repertoire.drawn_for(block);
  if (!options.rtl.coverage.empty()) outcome.coverage.emplace();
  const auto tell = [&](const char* doing) {
    if (options.progress)
      options.progress(fmt::format("{} program {} of {}", doing, outcome.passed + 1, options.programs));
  };
  for (; outcome.passed < options.programs; ++outcome.passed) {
    tell("running");
    Trial trial(machine, options, outcome.passed + 1);
    trial.draw(repertoire);
    const Statistics modelled = trial.run_on_model();
    if (options.keeps_programs) trial.save();
    const Verdict verdict = options.model_only ? Verdict{modelled.cycles} : trial.run_in_lock_step();
    sum_coverage(options.rtl.coverage, outcome.coverage);
    if (verdict.failure) {
      tell("shrinking");
      outcome.failure = trial.shrink_and_save(*verdict.failure);
      break;
    }
    outcome.cycles += verdict.cycles;
    note_reached(trial.program(), modelled, outcome.reached);
  }
  return outcome;
}

}  // namespace hexlane::stress

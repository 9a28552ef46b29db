#include <fmt/core.h>

#include "hw/stress/campaign.h"
#include "isa/support/text.h"

namespace hexlane::stress {
namespace {

// Rounded down, so that 100% means all.
std::string format_share(int64_t reached, int64_t all) {
  const int64_t tenths = all == 0 ? 0 : reached * 1000 / all;
  return fmt::format("{} of {} lines ({}.{}%)", reached, all, tenths / 10, tenths % 10);
}

std::string format_spans(const std::vector<int64_t>& lines) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1) ++last;
    spans.push_back(first == last ? std::to_string(lines[first])
                                  : fmt::format("{}-{}", lines[first], lines[last]));
  }
  return join(spans, ", ");
}

std::string format_coverage(const std::map<std::string, FileCoverage>& files) {
  int64_t lines = 0;
  int64_t missed = 0;
  std::string rows;
  for (const auto& [name, file] : files) {
    if (file.is_unused) {
      rows += fmt::format("  {}: not counted, since the block does not use it\n", name);
      continue;
    }
    lines += file.lines;
    missed += std::ssize(file.missed);
    rows +=
        fmt::format("  {}: {}{}{}\n", name, format_share(file.lines - std::ssize(file.missed), file.lines),
                    file.missed.empty() ? "" : "; not ", format_spans(file.missed));
  }
  return fmt::format(", {}\n{}", format_share(lines - missed, lines), rows);
}

std::string format_block(RtlBlock block, const Outcome& outcome, const RtlSources& sources) {
  const std::vector<Op>& drawn = outcome.drawn.at(block);
  std::vector<std::string> missed;
  for (const Op op : drawn) {
    if (!outcome.reached.contains(op)) missed.emplace_back(info(op).mnemonic);
  }
  std::string text =
      fmt::format("{}: {} of {} opcodes", name_of(block), drawn.size() - missed.size(), drawn.size());
  text += outcome.coverage ? format_coverage(outcome.coverage->files_of(block, sources)) : "\n";
  if (!missed.empty() && !outcome.failure) text += fmt::format("  not reached: {}\n", join(missed, " "));
  return text;
}

}  // namespace

std::string format_outcome(const Outcome& outcome, const Machine& machine, const Options& options) {
  std::string text = fmt::format("{} of {} programs passed {} on {}, in {} cycles\n", outcome.passed,
                                 options.programs, options.model_only ? "on the model alone" : "in lock step",
                                 machine.name, with_commas(outcome.cycles));
  for (const auto& [block, drawn] : outcome.drawn) text += format_block(block, outcome, options.rtl.sources);
  if (const auto& failure = outcome.failure) {
    text += fmt::format("Program {} failed. Shrunk from {} packets to {}, it replays with\n  {}\n",
                        outcome.passed + 1, failure->packets_before_shrinking, failure->packets,
                        failure->command);
  }
  return text;
}

}  // namespace hexlane::stress

#include "hw/stress/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "hw/cosim/verilator/design.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::stress {
namespace {

// A point's description is keys and values, as \1key\2value.
std::string_view value_of(std::string_view point, std::string_view key) {
  for (const std::string_view field : split(point, '\1')) {
    if (field.starts_with(key) && field.substr(key.size()).starts_with('\2'))
      return field.substr(key.size() + 1);
  }
  return {};
}

// The point's own line, and those of the statements that it counts, which are listed as 3-5,8.
std::vector<int64_t> lines_of(std::string_view point) {
  std::vector<int64_t> lines{parse_integer(value_of(point, "l")).value_or(0)};
  for (const std::string_view span : split(value_of(point, "S"), ',')) {
    const std::vector<std::string_view> ends = split(span, '-');
    if (span.empty()) continue;
    const int64_t last = parse_integer(ends.back()).value_or(0);
    for (int64_t line = parse_integer(ends.front()).value_or(1); line <= last; ++line) lines.push_back(line);
  }
  return lines;
}

// Each instance of a block has the block's name in its own, which starts the hierarchy.
bool is_in(RtlBlock block, std::string_view point) {
  const std::string_view hierarchy = value_of(point, "h");
  return hierarchy.substr(0, hierarchy.find('.')).find(name_of(block)) != std::string_view::npos;
}

// A package that the block does name counts in full, however little of it is called.
void mark_unused_packages(const cosim::Design& design, std::map<std::string, FileCoverage>& files) {
  for (auto& [name, file] : files) {
    if (!name.starts_with("hw/rtl/") || !name.ends_with("_pkg.sv") || std::ssize(file.missed) < file.lines)
      continue;
    const std::string use = Path(name).stem().string() + "::";
    file.is_unused = std::ranges::none_of(design.files, [&](const std::string& other) {
      return !other.ends_with("_pkg.sv") && as_text(read_file(other)).find(use) != std::string_view::npos;
    });
  }
}

}  // namespace

void Coverage::add(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("C '")) continue;
    const size_t end = line.rfind("' ");
    ensure(end != std::string_view::npos, "a coverage point has a count");
    counts_[std::string(line.substr(3, end - 3))] += parse_integer(line.substr(end + 2)).value_or(0);
  }
}

std::string Coverage::text() const {
  std::string lines = "# SystemC::Coverage-3\n";
  for (const auto& [point, count] : counts_) lines += fmt::format("C '{}' {}\n", point, count);
  return lines;
}

std::map<std::string, FileCoverage> Coverage::files_of(RtlBlock block, const RtlSources& sources) const {
  std::map<std::array<std::string_view, 5>, std::pair<std::string_view, int64_t>> places;
  for (const auto& [point, count] : counts_) {
    if (!is_in(block, point)) continue;
    auto& [example, sum] = places[{value_of(point, "f"), value_of(point, "l"), value_of(point, "n"),
                                   value_of(point, "o"), value_of(point, "S")}];
    example = point;
    sum += count;
  }
  std::map<std::pair<std::string_view, int64_t>, bool> is_missed;
  for (const auto& [place, counted] : places) {
    for (const int64_t line : lines_of(counted.first)) is_missed[{place[0], line}] |= counted.second == 0;
  }
  std::map<std::string, FileCoverage> files;
  for (const auto& [line, missed] : is_missed) {
    FileCoverage& file = files[std::string(line.first)];
    ++file.lines;
    if (missed) file.missed.push_back(line.second);
  }
  mark_unused_packages(cosim::design_of(block, sources, cosim::own_rtl_folder()), files);
  return files;
}

}  // namespace hexlane::stress

#include "sim/fit/table.h"

#include <algorithm>

#include "compiler_bridge/import/layer_list/cells.h"
#include "compiler_bridge/workloads/builtin.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::sim::fit {
namespace {

using layer_list::Cells;

constexpr size_t kShortestMisspeltTitle = 5;  // Shorter ones are a letter away from too many words.

// "Latency (ms)" is latency_ms, and "Latency (us)" is not.
std::string title_word(std::string title) {
  std::erase_if(title, [](char letter) { return letter == '(' || letter == '['; });
  return layer_list::plain_word(title);
}

// Whether leaving at most one letter out of each makes them equal.
bool is_a_slip_from(const std::string& word, const std::string& title) {
  if (title.size() < kShortestMisspeltTitle || word.size() > title.size() + 1) return false;
  for (size_t from_word = 0; from_word <= word.size(); ++from_word) {
    for (size_t from_title = 0; from_title <= title.size(); ++from_title) {
      if (std::string(word).erase(from_word, 1) == std::string(title).erase(from_title, 1)) return true;
    }
  }
  return false;
}

bool is_setting(std::string_view cell) {
  const auto sides = split(cell, '=');
  return sides.size() == 2 && parse_integer(sides[1]);
}

class TableReader {
 public:
  TableReader(const std::vector<std::string>& needed, const std::vector<std::string>& optional)
      : needed_(needed), known_(needed) {
    known_.insert(known_.end(), optional.begin(), optional.end());
  }

  // A cell in quotes may go on over line breaks.
  bool is_unfinished(std::string_view text) const {
    return !columns_.empty() && std::ranges::count(text, '"') % 2 != 0 &&
           (text.starts_with('"') || text.find(std::string{table_.separator, '"'}) != std::string_view::npos);
  }

  void read_line(std::string_view text, size_t line) {
    if (columns_.empty()) return look_for_header(text);
    Cells cells = layer_list::cells_between(table_.separator, text, false);
    if (cells.empty() || cells == header_ || is_comment(cells)) return;
    rejoin_settings(cells);
    if (cells.size() > columns_.size()) {
      refuse("the row has {} cells, and the header {}; put a cell in quotes if it holds a '{}'", cells.size(),
             columns_.size(), table_.separator);
    }
    TableRow& row = table_.rows.emplace_back(TableRow{line});
    for (size_t at = 0; at < cells.size(); ++at) {
      if (!columns_[at].empty() && !cells[at].empty()) row.cells[columns_[at]] = cells[at];
    }
    if (row.cells.empty()) return table_.rows.pop_back();
    for (const std::string& column : needed_) {
      if (!row.cells.contains(column)) refuse("the row has no {}", column);
    }
  }

  Table finish() {
    if (columns_.empty()) refuse("it has no header with the columns {}", join(needed_, " and "));
    if (table_.rows.empty()) refuse("it has no rows below its header");
    return std::move(table_);
  }

 private:
  static bool is_comment(const Cells& cells) {
    return cells[0].starts_with('#') && !layer_list::is_spreadsheet_error(cells[0]);
  }

  std::string column_titled(const std::string& title) const {
    const auto found = std::ranges::find(known_, title_word(title), title_word);
    return found == known_.end() ? "" : *found;
  }

  void look_for_header(std::string_view text) {
    table_.separator = std::ranges::max(std::string_view(",;\t"), {},
                                        [&](char one) { return std::ranges::count(text, one); });
    header_ = layer_list::cells_between(table_.separator, text, false);
    std::vector<std::string> columns(header_.size());
    std::ranges::transform(header_, columns.begin(), [&](const auto& title) { return column_titled(title); });
    const auto is_there = [&](const std::string& column) { return std::ranges::count(columns, column) > 0; };
    if (std::ranges::none_of(needed_, is_there)) return;
    for (size_t at = 0; at < columns.size(); ++at) {
      for (const std::string& column : known_) {
        if (columns[at].empty() && !is_there(column) &&
            is_a_slip_from(title_word(header_[at]), title_word(column)))
          refuse("column '{}' is unknown; did you mean '{}'? If not, rename it", header_[at], column);
      }
    }
    if (!std::ranges::all_of(needed_, is_there)) return;
    for (size_t at = 0; at < columns.size(); ++at) {
      if (columns[at].empty()) {
        if (!header_[at].empty()) table_.ignored_columns.push_back(header_[at]);
      } else if (std::ranges::count(columns, columns[at]) > 1) {
        refuse("column '{}' is there twice", columns[at]);
      }
    }
    columns_ = std::move(columns);
  }

  // People leave out the quotes round builtin:bert:layers=2,sequence=64.
  void rejoin_settings(Cells& cells) const {
    const auto model = std::ranges::find_if(
        cells, [](const std::string& cell) { return cell.starts_with(workloads::kBuiltinPrefix); });
    if (table_.separator != ',' || model == cells.end()) return;
    while (model + 1 != cells.end() && is_setting(model[1])) {
      *model += "," + model[1];
      cells.erase(model + 1);
    }
  }

  const std::vector<std::string>& needed_;
  std::vector<std::string> known_;
  Cells header_;
  std::vector<std::string> columns_;  // Empty for one that is ignored.
  Table table_;
};

}  // namespace

double Table::number(const TableRow& row, const std::string& column) const {
  const std::string& cell = row.cells.at(column);
  std::string text = cell;
  const size_t comma = text.find(',');
  const size_t point = text.find('.');
  if (comma != std::string::npos && point != std::string::npos) {
    std::erase(text, comma < point ? ',' : '.');
  } else if (comma != std::string::npos && separator != ';' && text.size() == comma + 4 &&
             !text.starts_with('0')) {
    refuse("{} is '{}', whose comma may mark thousands or decimals; write a decimal point", column, cell);
  }
  std::ranges::replace(text, ',', '.');
  if (const auto value = parse_real(text)) return *value;
  refuse("{} needs a number, not '{}'", column, cell);
}

Table read_table(const std::string& path, const std::vector<std::string>& needed,
                 const std::vector<std::string>& optional) {
  const std::string text = read_text_file(path);
  const std::vector<std::string_view> lines = split(text, '\n');
  TableReader reader(needed, optional);
  for (size_t next = 0; next < lines.size();) {
    std::string row(lines[next]);
    const size_t line = ++next;
    at_place(fmt::format("{}:{}", path, line), [&] {
      while (reader.is_unfinished(row)) {
        if (next == lines.size()) refuse("a quote is never closed");
        row += fmt::format(" {}", lines[next++]);
      }
      reader.read_line(row, line);
    });
  }
  return at_place(path, [&] { return reader.finish(); });
}

}  // namespace hexlane::sim::fit

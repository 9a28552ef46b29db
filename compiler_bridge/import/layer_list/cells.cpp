#include "compiler_bridge/import/layer_list/cells.h"

#include <algorithm>
#include <cctype>

#include "isa/support/text.h"

namespace hexlane::layer_list {
namespace {

constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

std::string trimmed(std::string_view raw) {
  std::string cell(raw);
  for (size_t at = 0; (at = cell.find(kNoBreakSpace, at)) != std::string::npos;)
    cell.replace(at, kNoBreakSpace.size(), " ");
  const size_t first = cell.find_first_not_of(" \t\r\"");
  return first == std::string::npos ? "" : cell.substr(first, cell.find_last_not_of(" \t\r\"") + 1 - first);
}

// The length of the cell in quotes that the text starts with; 0 if it has none.
size_t quoted_length(std::string_view line) {
  size_t at = line.find_first_not_of(' ');
  if (at == std::string_view::npos || line[at] != '"') return 0;
  while (at < line.size() && line[at] == '"') {
    at = line.find('"', at + 1);
    if (at++ == std::string_view::npos) return 0;
  }
  return at;
}

// The line with the cells in quotes blanked out, so that nothing in them is a separator or a comment.
std::string without_quoted_cells(std::string_view line) {
  std::string masked(line);
  for (size_t at = 0; at < line.size(); ++at) {
    const size_t quoted = quoted_length(line.substr(at));
    // Some tools put a whole row in quotes.
    if (at == 0 && trimmed(line.substr(quoted)).empty()) break;
    masked.replace(at, quoted, quoted, '_');
    at = std::min(masked.find_first_of(",;\t", at), line.size());
  }
  return masked;
}

}  // namespace

Cells cells_of(std::string_view line, bool has_comments) {
  const std::string masked = without_quoted_cells(line);
  const char separator =
      std::ranges::max(std::string_view(",;"), {}, [&](char one) { return std::ranges::count(masked, one); });
  const bool has_tabs_only =
      std::ranges::count(masked, separator) < 2 && std::ranges::count(masked, '\t') >= 2;
  return cells_between(has_tabs_only ? '\t' : separator, line, has_comments);
}

Cells cells_between(char separator, std::string_view line, bool has_comments) {
  const std::string masked = without_quoted_cells(line);
  Cells cells;
  for (const std::string_view piece : split(masked, separator)) {
    const std::string_view raw = line.substr(piece.data() - masked.data(), piece.size());
    // A name may hold a #, but cannot start with one.
    const bool is_whole = !has_comments || is_spreadsheet_error(trimmed(raw)) ||
                          (cells.empty() && !trimmed(piece).starts_with('#'));
    const size_t comment = is_whole ? std::string_view::npos : piece.find('#');
    cells.push_back(trimmed(raw.substr(0, comment)));
    if (comment != std::string_view::npos) break;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_spreadsheet_error(std::string_view cell) {
  return cell == "#N/A" || (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')) &&
                            cell.find(' ') == std::string_view::npos);
}

std::string plain_word(std::string_view cell) {
  std::string word;
  for (const unsigned char letter : cell.substr(0, cell.find_first_of("(["))) {
    if (std::isalnum(letter) != 0) word += static_cast<char>(std::tolower(letter));
  }
  return word;
}

}  // namespace hexlane::layer_list

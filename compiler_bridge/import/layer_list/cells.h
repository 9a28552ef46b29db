#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hexlane::layer_list {

using Cells = std::vector<std::string>;

// Without the comment, and without empty cells at the end.
Cells cells_of(std::string_view line, bool has_comments = true);

// The same, where the separator is known.
Cells cells_between(char separator, std::string_view line, bool has_comments);

// Such as #N/A and #DIV/0!, which would otherwise hide the rest of their row as a comment.
bool is_spreadsheet_error(std::string_view cell);

// Its letters and digits in lower case, up to any unit in brackets.
std::string plain_word(std::string_view cell);

}  // namespace hexlane::layer_list

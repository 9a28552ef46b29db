#pragma once

#include <map>
#include <string>
#include <vector>

// A CSV file with named columns, as people and spreadsheets write it.
namespace hexlane::sim::fit {

struct TableRow {
  size_t line = 0;
  std::map<std::string, std::string> cells;  // By column, without those that are empty.
};

struct Table {
  std::vector<TableRow> rows;
  std::vector<std::string> ignored_columns;
  char separator = ',';

  double number(const TableRow& row, const std::string& column) const;  // It may have a decimal comma.
};

// The header is the first line with the `needed` columns. Other columns are ignored, unless they look like a
// misspelling.
Table read_table(const std::string& path, const std::vector<std::string>& needed,
                 const std::vector<std::string>& optional);

}  // namespace hexlane::sim::fit

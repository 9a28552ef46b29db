#include "sim/fit/measurements.h"

#include <algorithm>
#include <cctype>

#include "isa/support/error.h"
#include "isa/support/text.h"
#include "sim/fit/table.h"
#include "sim/run/request.h"

namespace hexlane::sim::fit {
namespace {

constexpr double kLeastLatencyMs = 1e-6;
constexpr double kMostLatencyMs = 1e9;

std::vector<std::string> optional_columns() {
  std::vector<std::string> columns{"family", "config", "name", "weight"};
  for (const Option& option : run_options()) {
    if (option.has(Option::kInSweeps)) columns.emplace_back(option.name);
  }
  return columns;
}

// Semicolons stand between several values, and spaces may too where no value is a path.
std::vector<std::string> values_in(std::string cell, bool has_paths) {
  if (!has_paths) std::ranges::replace(cell, ' ', ';');
  std::vector<std::string> values;
  for (const std::string_view value : split(cell, ';')) {
    if (const size_t first = value.find_first_not_of(' '); first != std::string_view::npos)
      values.emplace_back(value.substr(first));
  }
  return values;
}

// As a sweep's entry has it.
Json entry_value(const Option& option, std::string cell) {
  if (option.kind == kind::kFlag || option.kind == kind::kPrecisionName)
    std::ranges::transform(cell, cell.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (option.kind == kind::kFlag && (cell == "0" || cell == "1")) return cell == "1";
  if (!option.is_repeatable()) return cell;
  std::vector<std::string> values = values_in(cell, option.is_read_from_files());
  if (option.kind != kind::kTensors && option.kind != kind::kShapes) return values;
  Json tensors = Json::object();
  for (const std::string& value : values) {
    const size_t equals = value.find('=');
    if (equals == std::string::npos)
      refuse("{} is '{}', which needs the input's name, as in NAME={}", option.name, value, value);
    tensors[value.substr(0, equals)] = value.substr(equals + 1);
  }
  return tensors;
}

// Where `key` is in the list, which gains `item` if it is nowhere.
template <typename Item, typename Key = std::identity>
size_t place_in(std::vector<Item>& items, Item item, Key key = {}) {
  const size_t place = std::ranges::find(items, std::invoke(key, item), key) - items.begin();
  if (place == items.size()) items.push_back(std::move(item));
  return place;
}

class MeasurementReader {
 public:
  explicit MeasurementReader(const FitOptions& options)
      : options_(options), table_(read_table(options.file, {"model", "latency_ms"}, optional_columns())) {}

  Measurements read() {
    for (const TableRow& row : table_.rows) add(row);
    data_.ignored_columns = table_.ignored_columns;
    return std::move(data_);
  }

 private:
  static std::string cell_or(const TableRow& row, const std::string& column, const std::string& otherwise) {
    return row.cells.contains(column) ? row.cells.at(column) : otherwise;
  }

  Json entry_of(const TableRow& row) const {
    if (row.cells.contains("toolchain"))
      refuse("a toolchain belongs to a config; name one that has it, or give --set toolchain=NAME");
    Json entry{{"model", row.cells.at("model")}};
    if (row.cells.contains("weight")) entry["weight"] = table_.number(row, "weight");
    for (const Option& option : run_options()) {
      if (const auto cell = row.cells.find(std::string(option.name)); cell != row.cells.end())
        entry[cell->first] = entry_value(option, cell->second);
    }
    return entry;
  }

  double latency_of(TableRow row) const {
    std::string& cell = row.cells.at("latency_ms");
    if (cell.ends_with("ms")) cell.erase(cell.substr(0, cell.size() - 2).find_last_not_of(' ') + 1);
    const double latency = table_.number(row, "latency_ms");
    if (latency < kLeastLatencyMs || latency > kMostLatencyMs)
      refuse("latency_ms must be from {} to {}, not {}", kLeastLatencyMs, kMostLatencyMs, latency);
    return latency;
  }

  size_t add_config(const std::string& given) {
    const bool is_preset = std::ranges::count(presets(), given, &Preset::name) > 0;
    const Machine machine = load_machine(given, options_.overrides);
    const std::string source = is_preset ? given : absolute(Path(given)).lexically_normal().string();
    const size_t place = place_in(data_.configs, {machine.name, source, machine}, &Config::name);
    if (const std::string& other = data_.configs[place].source; other != source)
      refuse("the configs {} and {} have the same name; rename one", other, source);
    return place;
  }

  void add(const TableRow& row) {
    const std::string place = fmt::format("{}:{}", options_.file, row.line);
    const Json entry = at_place(place, [&] { return entry_of(row); });
    // It is read as a sweep of one model, in which it has the same line, for the messages.
    SweepFile sweep = parse_sweep(
        std::string(row.line - 1, '\n') + to_line({{"models", Json::array({entry})}}), options_.file);
    const std::string& model = row.cells.at("model");
    Measurement& added = data_.rows.emplace_back(Measurement{row.line, cell_or(row, "name", model)});
    added.latency_ms = at_place(place, [&] { return latency_of(row); });
    added.weight = sweep.models[0].weight;
    added.family = place_in(data_.families, cell_or(row, "family", model));
    added.config =
        row.cells.contains("config")
            ? at_place(place, [&] { return add_config(sweep.config_path(row.cells.at("config"))); })
            : add_config(options_.config);
    added.model = place_in(data_.models, std::move(sweep),
                           [](const SweepFile& one) -> const Json& { return one.models[0].options; });
  }

  const FitOptions& options_;
  Table table_;
  Measurements data_{options_.file, options_.overrides};
};

}  // namespace

Measurements read_measurements(const FitOptions& options) { return MeasurementReader(options).read(); }

}  // namespace hexlane::sim::fit

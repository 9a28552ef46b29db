#include "sim/fit/numbers.h"

#include <algorithm>
#include <cmath>

#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::sim::fit {
namespace {

// One for each thing that can limit a network. Others, such as matrix.n, have much the same effect as one of
// these.
constexpr std::string_view kUsualKeys[] = {
    kClockKey,         kLaunchKey, "dram.gb_per_s",       "interconnect.gb_per_s", "matrix.k",
    "vector.contexts", "tcm.kib",  "matrix.passes_16bit", "matrix.passes_fp16"};
// Few chips differ in this, and a few rows easily mistake it for the vector unit's speed.
constexpr std::string_view kSteadyKey = "matrix.passes_16bit";
constexpr double kReluctanceOfSteadyKey = 2;
constexpr std::string_view kSharedPrefix = "toolchain.";
constexpr double kUsualReach = 4;       // Without bounds, a number stays within this factor of its start.
constexpr double kUsualLaunchUs = 50;   // What counts as a large change to a launch that starts near zero.
constexpr double kOffsetOfRange = 0.1;  // The same for other numbers that start at zero.
constexpr int kBitsOfWholeNumbers = 4;

// Between neighbouring whole values of about this size.
double spacing_at(const MachineKey& key, double value) {
  const int bits = (key.flags & MachineKey::kPowerOfTwo) != 0 ? 1 : kBitsOfWholeNumbers;
  return std::max(1.0, std::ldexp(1.0, std::ilogb(std::max(value, 1.0)) + 1 - bits));
}

struct Wish {
  const MachineKey* key = nullptr;
  std::optional<size_t> config;
  std::vector<double> bounds;  // None, or the ends with perhaps a guess between them.
};

size_t config_named(const Measurements& data, std::string_view name) {
  std::vector<std::string> names(data.configs.size());
  std::ranges::transform(data.configs, names.begin(), &Config::name);
  const auto found = std::ranges::find(names, Path(name).stem().string());
  if (found == names.end()) refuse("no row has the config '{}'{}", name, did_you_mean(name, names));
  return found - names.begin();
}

std::vector<double> read_bounds(const MachineKey& key, std::string_view text) {
  const auto parts = split(text, ':');
  std::vector<double> values;
  for (const std::string_view part : parts) {
    if (const auto value = parse_real(part)) values.push_back(*value);
  }
  if (values.size() != parts.size() || values.size() < 2 || values.size() > 3 ||
      !std::ranges::is_sorted(values))
    refuse("expected LOW:HIGH or LOW:GUESS:HIGH, in rising order");
  Machine tried;
  for (const double value : values) key.set(tried, value);
  return values;
}

Wish read_wish(const Measurements& data, std::string_view text) {
  const size_t equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  const size_t colon = name.rfind(':');
  Wish wish{&machine_key(name.substr(colon + 1))};
  if (colon != std::string_view::npos) wish.config = config_named(data, name.substr(0, colon));
  if (equals != std::string_view::npos) wish.bounds = read_bounds(*wish.key, text.substr(equals + 1));
  return wish;
}

// A key that is set is known, and one that is 0 is switched off.
std::vector<Wish> usual_wishes(const Measurements& data) {
  std::vector<Wish> wishes;
  for (const std::string_view name : kUsualKeys) {
    const MachineKey* key = find_machine_key(name);
    const auto sets_it = [&](const std::string& setting) { return split(setting, '=')[0] == name; };
    if (key == nullptr || std::ranges::any_of(data.overrides, sets_it)) continue;
    for (size_t config = 0; config < data.configs.size(); ++config) {
      if (name == kLaunchKey || key->get(data.configs[config].machine) > 0) wishes.push_back({key, config});
    }
  }
  return wishes;
}

double quickest_us(const Measurements& data, const Number& number) {
  double least = number.key->max;
  for (const Measurement& row : data.rows) {
    if (number.applies_to(row.config)) least = std::min(least, 1000 * row.latency_ms);
  }
  return least;
}

Number make_number(const Measurements& data, const Wish& wish, std::optional<size_t> config) {
  const MachineKey& key = *wish.key;
  Number number{&key, config, key.get(data.configs[config.value_or(0)].machine)};
  for (size_t other = 0; other < data.configs.size(); ++other) {
    if (number.applies_to(other) && key.get(data.configs[other].machine) != number.start)
      refuse("all configs share {}, but {} and {} differ in it", key.name, data.configs[0].name,
             data.configs[other].name);
  }
  number.given = number.start;
  if (!wish.bounds.empty()) {
    number.low = wish.bounds.front();
    number.high = wish.bounds.back();
    if (wish.bounds.size() > 2) number.start = wish.bounds[1];
  } else if (key.name == kLaunchKey) {
    number.high = std::max(number.start, quickest_us(data, number));
  } else if (number.start > 0) {
    const double low = number.start / kUsualReach;
    number.low = std::max(key.min, number.is_whole() ? std::ceil(low) : low);
    number.high = std::min(key.max, number.start * kUsualReach);
  } else {
    refuse("{0} is 0, so it needs bounds, as in {0}=0:100", key.name);
  }
  if (key.name == kLaunchKey) {
    number.offset = kUsualLaunchUs;
  } else if (key.min < 0 && number.low > key.min) {
    number.offset = -key.min;
  } else if (number.low <= 0) {
    number.offset =
        (number.start > 0 ? number.start : kOffsetOfRange * (number.high - number.low)) - number.low;
    if (number.offset == 0) number.offset = 1;
  }
  if (key.name == kSteadyKey) number.reluctance = kReluctanceOfSteadyKey;
  return number;
}

// A later wish for a number replaces an earlier one.
void add_numbers(const Measurements& data, const Wish& wish, Numbers& numbers) {
  const bool is_shared = !wish.config && wish.key->name.starts_with(kSharedPrefix);
  for (size_t config = 0; config < (is_shared ? 1 : data.configs.size()); ++config) {
    if (wish.config.value_or(config) != config) continue;
    const Number added = make_number(data, wish, is_shared ? std::nullopt : std::optional(config));
    std::erase_if(numbers,
                  [&](const Number& old) { return old.key == added.key && old.config == added.config; });
    numbers.push_back(added);
  }
}

}  // namespace

double Number::position_of(double value) const { return std::log((value + offset) / (start + offset)); }

double Number::value_at(double position) const {
  if (position == 0) return start;
  if (position == position_of(given)) return given;
  if (is_whole()) {
    const auto distance = [&](double value) { return std::abs(position_of(value) - position); };
    return std::ranges::min({start, value_beyond(position, -1), value_beyond(position, 1)}, {}, distance);
  }
  if (position <= position_of(low)) return low;
  if (position >= position_of(high)) return high;
  const double value = (start + offset) * std::exp(position) - offset;
  return std::clamp(parse_real(fmt::format("{:.4g}", value)).value_or(value), low, high);
}

double Number::value_beyond(double position, int direction) const {
  constexpr double kRoundingError = 1e-9;
  const double value = (start + offset) * std::exp(position) - offset;
  const double spacing = spacing_at(*key, value);
  const double steps = value / spacing - direction * kRoundingError;
  return std::clamp(spacing * (direction > 0 ? std::ceil(steps) : std::floor(steps)), low, high);
}

Numbers choose_numbers(const Measurements& data, const FitOptions& options) {
  Numbers numbers;
  for (const std::string& text : options.vary)
    at_place("--vary " + text, [&] { add_numbers(data, read_wish(data, text), numbers); });
  if (options.vary.empty()) {
    for (const Wish& wish : usual_wishes(data)) add_numbers(data, wish, numbers);
  }
  if (options.steps > 0) {
    for (Number& number : numbers) {
      for (double* value : {&number.start, &number.given})
        *value = std::clamp(*value, number.low, number.high);
    }
  }
  return numbers;
}

Point given_point(const Numbers& numbers) {
  Point point(numbers.size());
  std::ranges::transform(numbers, point.begin(),
                         [](const Number& one) { return one.position_of(one.given); });
  return point;
}

std::vector<std::string> settings_at(const Measurements& data, const Numbers& numbers, const Point& point,
                                     size_t config) {
  std::vector<std::string> settings = data.overrides;
  for (Eigen::Index at = 0; at < point.size(); ++at) {
    const Number& number = numbers[at];
    const double value = number.value_at(point[at]);
    if (number.applies_to(config) && value != number.key->get(data.configs[config].machine))
      settings.push_back(fmt::format("{}={}", number.key->name, value));
  }
  return settings;
}

}  // namespace hexlane::sim::fit

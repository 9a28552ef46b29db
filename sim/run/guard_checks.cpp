#include "sim/run/guard_checks.h"

#include <cmath>

#include "isa/program/reach.h"
#include "isa/support/error.h"
#include "sim/tensors/tensor_files.h"

namespace hexlane::sim {
namespace {

std::optional<double> first_value_past(const Watch& guard, std::span<const uint8_t> values) {
  if (guard.limit == 0) {
    Reach reach;
    reach.add(guard.type, values);
    if (reach.is_finite()) return std::nullopt;
  }
  const auto limit = static_cast<double>(guard.limit);
  for (int64_t at = 0, count = std::ssize(values) / byte_size(guard.type); at < count; ++at) {
    const double value = load_number(guard.type, values.data(), at);
    if (!std::isfinite(value) || (limit > 0 && (std::trunc(value) < -limit || value >= limit))) return value;
  }
  return std::nullopt;
}

}  // namespace

GuardChecker::GuardChecker(const Program& program) : program_(program) {
  for (const Watch& guard : program.watches) {
    if (!guard.reason.empty() && guard.input.empty()) by_tap_.emplace(guard.tapped, &guard);
  }
}

void GuardChecker::check_inputs(const std::vector<Bytes>& contents,
                                const std::vector<std::string>& arguments) const {
  const auto inputs = program_.regions_of(DramRegion::Kind::kInput);
  for (const auto& [index, file] : match_files(inputs, arguments, "--input")) {
    for (const Watch& guard : program_.watches) {
      if (guard.reason.empty() || guard.input != inputs[index]->name) continue;
      if (const auto value = first_value_past(guard, contents[index]))
        refuse("{}: input '{}' holds {}, but {}", file, guard.input, *value, guard.reason);
    }
  }
}

void GuardChecker::see(int64_t tapped, std::span<const uint8_t> part) {
  for (auto [entry, end] = by_tap_.equal_range(tapped); entry != end && !breaches_.contains(tapped);
       ++entry) {
    if (const auto value = first_value_past(*entry->second, part)) {
      breaches_[tapped] =
          fmt::format("'{}' holds {}, but {}", program_.tapped[tapped].name, *value, entry->second->reason);
    }
  }
}

void GuardChecker::judge(bool has_random_inputs, RunResult& result) const {
  if (breaches_.empty()) return;
  const std::string& breach = breaches_.begin()->second;
  if (has_random_inputs) {
    result.assumptions.push_back(fmt::format("With these random values {}. The cycles hold.", breach));
  } else {
    result.mismatches.push_back("with this input " + breach);
  }
}

}  // namespace hexlane::sim

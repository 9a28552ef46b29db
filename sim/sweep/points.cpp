#include "sim/sweep/points.h"

#include <algorithm>
#include <set>

#include "hw/units.h"
#include "isa/number_formats.h"
#include "isa/support/error.h"
#include "isa/support/interruption.h"
#include "isa/support/random.h"
#include "isa/support/text.h"
#include "sim/run/request.h"

namespace hexlane::sim {
namespace {

// A sample ends early once this many points in a row have broken a constraint.
constexpr int64_t kMostMissesInARow = 10'000;

SweepPoint make_point(const SweepFile& sweep, const Shape& index) {
  SweepPoint point;
  for (size_t axis = 0; axis < index.size(); ++axis)
    point.choices.insert(sweep.axes[axis][index[axis]].begin(), sweep.axes[axis][index[axis]].end());
  point.choices.insert(sweep.fixed.begin(), sweep.fixed.end());
  try {
    if (point.choices.contains("precision")) parse_precision(point.choices["precision"]);
    point.machine = sweep.machine_at(point.choices);
  } catch (const InputError& error) {
    point.problem = error.what();
  }
  return point;
}

// True if the point is kept.
bool offer_point(const SweepFile& sweep, const Shape& index, Expansion& into) {
  Interruptible::poll();
  SweepPoint point = make_point(sweep, index);
  const Constraint::Values values = [&](const std::string& name) { return point.value_of(name); };
  if (std::ranges::any_of(sweep.constraints,
                          [&](const Constraint& one) { return one.is_broken_by(values); })) {
    ++into.ruled_out;
    return false;
  }
  into.points.push_back(std::move(point));
  return true;
}

}  // namespace

std::optional<double> SweepPoint::value_of(const std::string& name) const {
  if (name == kRetiredKey && !choices.contains(name)) return 1;
  if (!machine || name == kRetiredKey)
    return choices.contains(name) ? parse_real(choices.at(name)) : std::nullopt;
  if (name == "area_mm2") return area_mm2(*machine).total();
  const MachineKey* key = find_machine_key(name);
  return key == nullptr || !key->choices.empty() ? std::nullopt : std::optional(key->get(*machine));
}

Expansion expand(const SweepFile& sweep) {
  Shape sizes;
  double all = 1;
  for (const SweepAxis& axis : sweep.axes) all *= static_cast<double>(sizes.emplace_back(std::ssize(axis)));
  const double wanted = sweep.sample ? std::min(all, static_cast<double>(sweep.sample->count)) : all;
  if (const double rows = wanted * static_cast<double>(sweep.models.size()); rows > kMostSweepRows) {
    refuse("it has {:.0f} rows, and the most is {}; 'random: {{count: N}}' draws a sample", rows,
           with_commas(kMostSweepRows));
  }
  Expansion expansion;
  Shape index(sizes.size());
  if (sweep.sample) {
    Random random(sweep.sample->seed);
    std::set<Shape> drawn;
    for (int64_t misses = 0; misses < kMostMissesInARow && static_cast<double>(drawn.size()) < all &&
                             std::ssize(expansion.points) < sweep.sample->count;) {
      for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = random.between(0, sizes[axis] - 1);
      if (drawn.insert(index).second) misses = offer_point(sweep, index, expansion) ? 0 : misses + 1;
    }
  } else {
    for (bool more = true; more; more = next_index(index, sizes)) offer_point(sweep, index, expansion);
  }
  if (expansion.points.empty())
    refuse("the constraints rule out all {} points that were tried", with_commas(expansion.ruled_out));
  return expansion;
}

}  // namespace hexlane::sim

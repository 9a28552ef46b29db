#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "isa/machine/machine.h"

// What follows from the descriptors in units.def.
namespace hexlane {

// NOLINTBEGIN(readability-duplicate-include)
enum class Unit : uint8_t {
#define HEXLANE_UNIT(id, ...) id,
#include "hw/units.def"
  kCount
};

enum class Stall : uint8_t {
#define HEXLANE_STALL(id, name) id,
#include "hw/units.def"
  kCount
};

enum class Counter : uint8_t {
#define HEXLANE_COUNTER(id, ...) id,
#include "hw/units.def"
  kCount
};
// NOLINTEND(readability-duplicate-include)

// An array that one of those indexes.
template <typename Key, typename Value>
struct EnumArray : std::array<Value, static_cast<size_t>(Key::kCount)> {
  Value& of(Key key) { return (*this)[static_cast<size_t>(key)]; }
  const Value& of(Key key) const { return (*this)[static_cast<size_t>(key)]; }

  EnumArray& operator+=(const EnumArray& other) {
    for (size_t at = 0; at < other.size(); ++at) (*this)[at] += other[at];
    return *this;
  }

  Value total() const {
    Value sum{};
    for (const Value& value : *this) sum += value;
    return sum;
  }
};
template <typename Value>
using PerUnit = EnumArray<Unit, Value>;
using Counts = EnumArray<Counter, int64_t>;

// Where units work in the same cycle, the earliest role here decides whose layer it goes to.
enum class Role : uint8_t { kComputes, kMoves, kControls, kOnlyCounts };

struct Counters;

struct UnitInfo {
  Unit id;
  std::string_view name;
  Role role = Role::kOnlyCounts;
  std::string_view after_row_name;                        // In the trace.
  int64_t (*instances)(const Machine&);                   // With none, it is not in the report.
  double (*area_mm2)(const Machine&);                     // Of them all.
  double (*picojoules)(const Machine&, const Counters&);  // Without leakage.

  bool keeps_time() const { return role != Role::kOnlyCounts; }  // It is busy, idle or stalled in each cycle.
};

struct CounterInfo {
  Counter id;
  Unit unit;
  std::string_view place;
  std::string_view row;
  std::string_view series;
};

extern const PerUnit<UnitInfo> kUnits;
extern const EnumArray<Stall, std::string_view> kStallNames;
extern const EnumArray<Counter, CounterInfo> kCounters;

inline bool is_in(const Machine& machine, Unit unit) { return kUnits.of(unit).instances(machine) > 0; }

// These three are for the whole chip.
PerUnit<double> area_mm2(const Machine& machine);
PerUnit<double> dynamic_mj(const Counters& counters, const Machine& machine);
PerUnit<double> leakage_mj(int64_t cycles, const Machine& machine);

}  // namespace hexlane

#pragma once

#include <array>
#include <string_view>

#include "isa/support/interval.h"

namespace hexlane {

struct AddressSpace {
  std::string_view name;
  Interval range;  // A machine may have less memory than this.
  bool is_per_core;

  // For any numbers, even ones whose sum overflows.
  bool holds(int64_t address, int64_t bytes) const {
    return address >= range.begin && bytes >= 0 && bytes <= range.end - address;
  }
};

enum class Space : uint8_t { kTcm, kDram };

// In the order of Space, and of their addresses, with no gaps.
inline constexpr auto kAddressSpaces = std::to_array<AddressSpace>({
    {"TCM", {0, int64_t{1} << 30}, true},
    {"DRAM", {int64_t{1} << 30, int64_t{1} << 48}, false},
});

constexpr const AddressSpace& info(Space space) { return kAddressSpaces[static_cast<size_t>(space)]; }

inline constexpr int64_t kDramBase = info(Space::kDram).range.begin;
inline constexpr int64_t kAddressLimit = kAddressSpaces.back().range.end;

// An address outside them all goes to the nearest, whose memory then refuses it.
constexpr Space space_of(int64_t address) {
  size_t at = kAddressSpaces.size() - 1;
  while (at > 0 && address < kAddressSpaces[at].range.begin) --at;
  return static_cast<Space>(at);
}

constexpr bool is_dram(int64_t address) { return space_of(address) == Space::kDram; }

// Whose memory `core` reaches at an address: a core's, or the one that all of them share.
inline constexpr int64_t kAllCores = -1;
constexpr int64_t owner_of(int64_t core, int64_t address) {
  return info(space_of(address)).is_per_core ? core : kAllCores;
}

[[noreturn]] void fault_out_of_range(int64_t address);
[[noreturn]] void fault_past_end(Space space, int64_t end, Interval range);

inline void check_address(int64_t address) {
  if (address < 0 || address >= kAddressLimit) fault_out_of_range(address);
}

// Throws a Fault unless the range lies in a memory that has the first `bytes` of the space.
inline void check_within(Space space, int64_t bytes, Interval range) {
  const Interval memory{info(space).range.begin, info(space).range.begin + bytes};
  if (!memory.contains(range) || range.end < range.begin) fault_past_end(space, memory.end, range);
}

}  // namespace hexlane

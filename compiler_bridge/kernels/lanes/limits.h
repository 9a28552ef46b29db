#pragma once

#include <cstdint>

// What the vector kernels and the passes that prepare for them have to agree on.
namespace hexlane::kernels {

// The axes of work along one axis of a tensor: see graph::around_axes().
enum : uint8_t { kOuter, kAlong, kInner };

// Tiles cut the axis along the lanes into multiples of this.
inline constexpr int64_t kColumnGranule = 32;

// Roughly what calling a subroutine costs, for estimates.
inline constexpr int64_t kCallPackets = 24;

// In place of a variance of zero, and still a normal fp32.
inline constexpr double kLeastFloatVariance = 1e-37;

}  // namespace hexlane::kernels

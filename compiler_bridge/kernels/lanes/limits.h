#pragma once

#include <cstdint>

// What the vector kernels and the passes that prepare for them have to agree on.
namespace hexlane::kernels {

// Tiles cut the axis along the lanes into multiples of this.
inline constexpr int64_t kColumnGranule = 32;

// In place of a variance of zero, and still a normal fp32.
inline constexpr double kLeastFloatVariance = 1e-37;

}  // namespace hexlane::kernels

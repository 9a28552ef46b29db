#pragma once

#include "compiler_bridge/graph/operators.h"
#include "compiler_bridge/kernels/lanes/lane_math.h"

// Exact functions of 32-bit integer lanes, which wrap.
namespace hexlane::kernels {

// For the operators that keep integers, and give no bools.
Words apply(const graph::Unary& op, Words x);
Words apply(const graph::Binary& op, Words a, Words b, const DataTypeInfo& result);

// A graph::Table, whose entries are in TCM.
Words interpolate_table(Words x, Address entries);

// Of lanes from 0, rounded down.
Words divide_by_constant(Words x, int64_t divisor);

// The values that a narrower type would hold.
Words wrap_to(Words x, DataType type);
Words saturate_to(Words x, DataType type);

// The multipliers and shifts of a Rescale that has one for each channel.
struct ChannelScales {
  Words multipliers;
  Words shifts;
};

// Saturated to 32 bits. No lane of x is larger in size than `reach`.
Words rescale(Words x, double reach, const graph::Rescale& op, const std::optional<ChannelScales>& channels);

}  // namespace hexlane::kernels
